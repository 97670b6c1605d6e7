// Whether a frontend can serve. Its own /ping says Healthy while a model is loading, broken or absent.

import { existsSync } from 'node:fs';
import { readJsonObject } from '../../formats/values/json-file.js';
import type { ApiAddress } from './api-address.js';

/** A model that the server should have, by either or both of what is known of it. */
export interface Expected {
  name?: string;
  url?: string;
}

interface Version {
  modelName: string;
  modelVersion: string;
  modelUrl: string;
  minWorkers: number;
  workers: { status: string }[];
}

type Keys = Record<string, { key: string; 'expiration time'?: string } | undefined>;

export class Readiness {
  private renewing: Promise<unknown> | undefined;

  /** @param missing Each counts until it is seen. One that is removed after that was removed on purpose. */
  constructor(
    private readonly management: ApiAddress,
    private readonly keyFile: string | undefined,
    private missing: readonly Expected[],
    private readonly ignoredUrls: readonly string[] = [],
  ) {}

  /** What keeps the server from being ready, a sentence each. */
  async faults(): Promise<string[]> {
    let versions: Version[];
    try {
      versions = await this.versions(await this.key());
    } catch (error) {
      const { href } = this.management.url;
      return [`Cannot ask the management API at ${href}: ${(error as Error).message}`];
    }
    const has = ({ name, url }: Expected): boolean =>
      versions.some(
        ({ modelName, modelUrl }) =>
          (name ?? modelName) === modelName && (url ?? modelUrl) === modelUrl,
      );
    this.missing = this.missing.filter((model) => !has(model));
    const served = versions.filter(
      ({ minWorkers, modelUrl }) => minWorkers > 0 && !this.ignoredUrls.includes(modelUrl),
    );
    const faults = [
      ...this.missing.map(({ name, url }) => `${url ?? name} is not registered`),
      ...served
        .filter(({ workers }) => !workers.some(({ status }) => status === 'READY'))
        .map((one) => `${one.modelName} ${one.modelVersion} has no worker that has loaded it`),
    ];
    return faults.length === 0 && served.length === 0 ? ['No model has workers'] : faults;
  }

  private async versions(key: string | undefined): Promise<Version[]> {
    const versions: Version[] = [];
    for (let query: string | undefined = ''; query !== undefined;) {
      const { models, nextPageToken: next } = (await this.management.get(
        `/models${query}`,
        key,
      )) as {
        models: { modelName: string }[];
        nextPageToken?: string;
      };
      for (const { modelName } of models)
        versions.push(
          ...((await this.management.get(`/models/${modelName}/all`, key)) as Version[]),
        );
      query = next && `?next_page_token=${next}`;
    }
    return versions;
  }

  /** The management key lasts an hour. The API key does not expire, and gets a new one. */
  private async key(): Promise<string | undefined> {
    const { keyFile } = this;
    if (!keyFile || !existsSync(keyFile)) return undefined;
    const read = (): Keys => readJsonObject(keyFile) as Keys;
    const { management, API } = read();
    const leftMs = Date.parse(management?.['expiration time'] ?? '') - Date.now();
    // It must outlast the calls that follow.
    if (!(leftMs < 2000)) return management?.key;
    await (this.renewing ??= this.management
      .call('/token?type=management', API?.key)
      .finally(() => (this.renewing = undefined)));
    return read().management?.key;
  }
}
