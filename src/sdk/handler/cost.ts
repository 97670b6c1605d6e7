import { COST_UNITS, type LimitedUnit } from '../../formats/model-dir/cost-limits.js';
import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import { readSettings, type Settings } from '../../formats/model-dir/settings.js';
import { Deadline } from './deadline.js';
import { PredictionException } from './errors.js';

/** `answerBytes` is limited by the frontend's `max_response_size`. */
export type Unit = LimitedUnit | 'answerBytes';

/** A request with more weight than this is not worked on beside others. */
const COSTLY = 2048;
/** An envelope holds many requests' worth. */
const ENVELOPE_SHARES = 8;

/** Thrown to end the first try at a costly request. No client sees it. */
export const SET_ASIDE = new PredictionException('The request waits for cheaper ones', 503);

/** A package that a handler loads can bring a second copy of this module. */
export function isSetAside(value: unknown): boolean {
  return value instanceof PredictionException && value.message === SET_ASIDE.message;
}

/** What a cost needs of its handler call. */
export interface Call {
  /** Whether `data` holds an envelope's instances rather than requests' parameters. */
  enveloped?: boolean;
  deadline?: Deadline;
  /** While this is set, adding to the cost of a costly request throws `SET_ASIDE`. */
  setsAside?: boolean;
}

/** What one request costs. Each part is added before the work that it stands for. */
export class Cost {
  /** False where the client asked for MessagePack, or for numbers in base64. */
  answersInJson: boolean;
  /** @internal The weight of all that was added. */
  weight = 0;

  readonly #settings: Settings;
  readonly #call: Call;
  #totals: Partial<Record<Unit, number>> = {};

  /** @internal */
  constructor(settings = readSettings({}), call: Call = {}, answersInJson = true) {
    this.#settings = settings;
    this.#call = call;
    this.answersInJson = answersInJson;
  }

  /** @internal */
  get deadline(): Deadline {
    return (this.#call.deadline ??= new Deadline());
  }

  /** @internal */
  get isCostly(): boolean {
    return this.weight > COSTLY;
  }

  /**
   * @param remedy What the client can do about a refusal.
   * @throws PredictionException with 400 or 413 past the unit's limit, and with 503 past the deadline
   */
  add(unit: Unit, amount: number, remedy?: string): void {
    const total = (this.#totals[unit] ?? 0) + amount;
    this.#refuseOver(unit, total, this.#call.enveloped ? ENVELOPE_SHARES : 1, remedy);
    this.#totals[unit] = total;
    if (unit !== 'answerBytes') this.weight += amount * COST_UNITS[unit].weight;
    if (this.#call.setsAside && this.isCostly) throw SET_ASIDE;
    this.checkTime();
  }

  /** As `add`, for an amount that is not part of a total: one item's, or a forecast. */
  check(unit: Unit, amount: number, remedy?: string): void {
    this.#refuseOver(unit, amount, 1, remedy);
  }

  /** @throws PredictionException with 503, unless more than this is left until the deadline */
  checkTime(neededMs = 0): void {
    this.#call.deadline?.check(neededMs);
  }

  limitOf(unit: Unit): number {
    const settings = this.#settings;
    if (unit === 'answerBytes') return settings.maxResponseSize;
    return settings[COST_UNITS[unit].setting] ?? COST_UNITS[unit].usual;
  }

  /** @internal For a second try. */
  reset(): void {
    [this.#totals, this.weight] = [{}, 0];
  }

  #refuseOver(unit: Unit, amount: number, shares: number, remedy?: string): void {
    const limit = this.limitOf(unit);
    if (amount > limit * (unit === 'answerBytes' ? 1 : shares))
      throw excessOf(unit, amount, limit, shares, remedy);
  }
}

export function excessOf(
  unit: Unit,
  amount: number,
  limit: number,
  shares = 1,
  remedy?: string,
): PredictionException {
  const [count, advice] = [Math.ceil(amount), remedy ? `. ${remedy}` : ''];
  if (unit === 'answerBytes') {
    return new PredictionException(
      `The response would take ${count} bytes or more, and the limit is ${limit}: max_response_size in the frontend's config.properties, with node.maxResponseSize in the model's config to match${advice}`,
      413,
    );
  }
  const { noun, setting } = COST_UNITS[unit];
  const inEnvelope = shares > 1 ? `, or ${shares} times that in an envelope` : '';
  return new PredictionException(
    `Invalid input: the request comes to ${count} ${noun} or more, and node.${setting} allows ${limit}${inEnvelope}${advice}`,
    400,
  );
}

/** A model's settings, where the frontend's `limit_max_image_pixels=false` lifts the usual limits on pictures. */
export function limitsOf(config: ModelConfig, limitsPictures: boolean): Settings {
  const lifted = {
    maxPixels: Infinity,
    maxImageSide: Infinity,
    maxImageMemory: Infinity,
    maxInputPixels: Infinity,
  };
  return { ...(!limitsPictures && lifted), ...readSettings(config) };
}
