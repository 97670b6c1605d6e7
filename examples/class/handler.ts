// TorchServe's class shape, with a setting from the model's config and a metric of its own.

import {
  expects,
  handlerSetting,
  PredictionException,
  type Context,
  type RequestData,
} from 'torchserve-node';

export class Scaler {
  private factor = 1;

  initialize(context: Context): void {
    this.factor = handlerSetting(context, 'factor', expects.number(0, 1000)) ?? 1;
  }

  handle(data: RequestData[], context: Context): unknown[] {
    return data.map(({ body }, idx) => {
      // In a result's place, an exception fails that request alone.
      if (!Array.isArray(body) || !body.every((value) => typeof value === 'number')) {
        return new PredictionException('Send a JSON list of numbers', 400);
      }
      context.metrics.addCounter('ValuesScaled', body.length, idx);
      return body.map((value) => value * this.factor);
    });
  }
}
