// The frontend's inference, management and metrics routes that `dev` has, all on one port.

import type { IncomingMessage, ServerResponse } from 'node:http';
import { unescape } from 'node:querystring';
import { v7 as uuid } from 'uuid';
import type { Parameter } from '../../../protocol/messages.js';
import { customizedMetadata, describeModel } from './describe.js';
import { HttpError, sendError, sendJson } from './http-error.js';
import { httpJob } from './job.js';
import type { Metrics } from './prometheus.js';
import { formFields, headersOf, parametersOf } from './read-request.js';
import type { ServedModel } from './served-model.js';

export interface Site {
  models: ReadonlyMap<string, ServedModel>;
  metrics: Metrics;
  maxRequestSize: number;
}

interface Call {
  site: Site;
  id: string;
  request: IncomingMessage;
  response: ServerResponse;
  query: string;
  /** The named groups of the route's pattern. */
  parts: Partial<Record<'model' | 'version' | 'rest' | 'verb', string>>;
}

type Action = (call: Call) => void | Promise<void>;

const explains = ({ parts }: Call): string => (parts.verb?.startsWith('expla') ? 'True' : 'False');

const ROUTES: [RegExp, Action][] = [
  [
    /^\/(?<verb>predictions|explanations)\/(?<model>[^/]+)(?:\/(?<version>[^/]+)(?:\/(?<rest>.+))?)?$/,
    (call) => predict(call, { explain: explains(call), url_path: call.parts.rest ?? '' }),
  ],
  [
    /^\/v1\/models\/(?<model>[^/:]+):(?<verb>predict|explain)$/,
    (call) => predict(call, { explain: explains(call) }),
  ],
  [
    /^\/v2\/models\/(?<model>[^/]+)\/(?<verb>infer|explain)$/,
    (call) => predict(call, { explain: explains(call) }),
  ],
  [
    /^\/models\/(?<model>[^/]+)\/invoke$/,
    (call) => predict(call, {}, formFields(`${call.query}&`)),
  ],
  [/^\/models\/(?<model>[^/]+)(?:\/(?<version>[^/]+))?$/, readOnly(describe)],
  [/^\/models$/, readOnly(listModels)],
  [/^\/metrics$/, readOnly(showMetrics)],
  [/^\/ping$/, ping],
];

/** Never rejects. */
export async function answer(
  site: Site,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const id = uuid();
  response.setHeader('x-request-id', id);
  response.once('finish', () => site.metrics.countResponse(response.statusCode));
  try {
    const [, escaped = '', query = ''] = /^([^?]*?)\/?(?:\?(.*))?$/.exec(request.url ?? '') ?? [];
    const path = unescape(escaped);
    const route = ROUTES.find(([pattern]) => pattern.test(path));
    if (!route)
      throw new HttpError(
        404,
        'ResourceNotFoundException',
        'Requested resource is not found, please refer to API document.',
      );
    await route[1]({
      site,
      id,
      request,
      response,
      query,
      parts: route[0].exec(path)?.groups ?? {},
    });
  } catch (error) {
    sendError(
      response,
      error instanceof HttpError
        ? error
        : new HttpError(500, 'InternalServerException', String(error)),
    );
  }
}

async function predict(
  call: Call,
  added: Record<string, string>,
  fromQuery: Parameter[] = [],
): Promise<void> {
  const { site, id, request, response, parts } = call;
  const parameters = [...fromQuery, ...(await parametersOf(request, site.maxRequestSize))];
  const served = modelOf(call);
  const start = performance.now();
  served.submit(httpJob({ id, headers: headersOf(request, added), parameters }, response));
  response.once('finish', () =>
    site.metrics.countInference(served.name, parts.version, performance.now() - start),
  );
}

async function describe(call: Call): Promise<void> {
  const served = modelOf({
    ...call,
    parts: { ...call.parts, version: call.parts.version?.replace(/^all$/, '') },
  });
  const metadata =
    new URLSearchParams(call.query).get('customized') === 'true'
      ? await customizedMetadata(served, {
          id: call.id,
          headers: headersOf(call.request, { describe: 'True' }),
          parameters: [],
        })
      : undefined;
  sendJson(call.response, 200, [{ ...describeModel(served), customizedMetadata: metadata }]);
}

function listModels({ site, response }: Call): void {
  const names = [...site.models.keys()].sort();
  sendJson(response, 200, {
    models: names.map((name) => ({ modelName: name, modelUrl: site.models.get(name)?.url })),
  });
}

async function showMetrics({ site: { metrics }, response }: Call): Promise<void> {
  response.setHeader('content-type', metrics.registry.contentType);
  response.end(await metrics.registry.metrics());
}

function ping({ site, response }: Call): void {
  const healthy = [...site.models.values()].every((model) => model.isHealthy);
  sendJson(response, healthy ? 200 : 500, { status: healthy ? 'Healthy' : 'Unhealthy' });
}

function readOnly(action: Action): Action {
  return (call) => {
    if (call.request.method === 'GET') return action(call);
    throw new HttpError(
      405,
      'MethodNotAllowedException',
      'Requested method is not allowed, please refer to API document.',
    );
  };
}

function modelOf({ site, parts: { model = '', version } }: Call): ServedModel {
  const served = site.models.get(model);
  if (!served) throw new HttpError(404, 'ModelNotFoundException', `Model not found: ${model}`);
  if (!version || version === served.version) return served;
  throw new HttpError(
    404,
    'ModelVersionNotFoundException',
    `Model version: ${version} does not exist for model: ${model}`,
  );
}
