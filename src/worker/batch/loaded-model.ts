import type { Settings } from '../../formats/model-dir/settings.js';
import type { Context } from '../../sdk/handler/context.js';
import type { Envelope } from '../envelopes/envelope.js';
import type { EntryPoint } from '../handler-code/entry-point.js';
import type { BatchScope } from './batch-scope.js';
import type { Watchdog } from './watchdog.js';

/** All that the service has from the load. */
export interface LoadedModel {
  entryPoint: EntryPoint;
  context: Context;
  settings: Settings;
  scope: BatchScope;
  watchdog: Watchdog;
  envelope: Envelope | undefined;
  /** Where the server names none: for the requests that the handler could not read without one. */
  unstatedEnvelope?: Envelope;
}
