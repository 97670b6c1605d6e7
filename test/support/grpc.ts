import { join } from 'node:path';
import { credentials, loadPackageDefinition } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { outputOf } from './command.js';
import { folderWith } from './files.js';
import { PYTHON } from './torchserve.js';

const EXTRACT = `import sys, ts, zipfile
jar = zipfile.ZipFile(ts.__path__[0] + "/frontend/model-server.jar")
jar.extractall(sys.argv[1], [name for name in jar.namelist() if name.endswith(".proto")])`;

/** Clients for the frontend's gRPC APIs, from the definitions in its own jar. */
export async function grpcClient(port) {
  const dir = folderWith();
  await outputOf(PYTHON, ['-c', EXTRACT, dir]);
  const files = ['inference.proto', 'open_inference_grpc.proto'].map((name) => join(dir, name));
  const { grpc } = loadPackageDefinition(
    loadSync(files, { includeDirs: [dir], keepCase: true, longs: Number }),
  ).org.pytorch.serve;
  const connect = (Service) => new Service(`127.0.0.1:${port}`, credentials.createInsecure());
  const [inference, open] = [
    connect(grpc.inference.InferenceAPIsService),
    connect(grpc.openinference.GRPCInferenceService),
  ];

  const deadline = () => ({ deadline: Date.now() + 30_000 });
  const unary = (client, method, request) =>
    new Promise((resolve, reject) =>
      client[method](request, deadline(), (error, reply) =>
        error ? reject(error) : resolve(reply),
      ),
    );
  const requestFor = (model, body, more) => ({
    model_name: model,
    input: { body: Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body)) },
    ...more,
  });
  const texts = (call) => call.map(({ prediction = '' }) => String(prediction)).toArray();
  return {
    predict: async (model, body, more = {}) =>
      String(
        (await unary(inference, 'Predictions', requestFor(model, body, more))).prediction ?? '',
      ),
    stream: (model, body) =>
      texts(inference.StreamPredictions(requestFor(model, body), deadline())),
    /** `StreamPredictions2`: the requests of one sequence, each sent when the last was answered. */
    async sequence(model, id, bodies) {
      const call = inference.StreamPredictions2(deadline());
      const replies = call[Symbol.asyncIterator]();
      const answers = [];
      for (const body of bodies) {
        call.write(requestFor(model, body, { sequence_id: id }));
        answers.push(String((await replies.next()).value.prediction));
      }
      call.on('error', () => {}).cancel();
      return answers;
    },
    infer: (request) => unary(open, 'ModelInfer', request),
  };
}
