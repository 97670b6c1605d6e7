import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';

const DEFAULTS = {
  inference: { address: 'http://127.0.0.1:8080', http: 80, https: 443 },
  management: { address: 'http://127.0.0.1:8081', http: 8081, https: 8444 },
};

/** Where one of the frontend's REST APIs listens: `http(s)://host[:port]` or `unix:path`. */
export class ApiAddress {
  /** As a client on this machine calls it. */
  readonly url: URL;
  readonly socketPath: string | undefined;
  private readonly boundHost: string;

  constructor(
    private readonly api: keyof typeof DEFAULTS,
    setting: string | undefined,
    /** Whether the frontend is this process's child. */
    private readonly isOwn = true,
  ) {
    const address = setting ?? DEFAULTS[api].address;
    this.socketPath = /^unix:(.+)/.exec(address)?.[1];
    if (!this.socketPath && !URL.canParse(address))
      throw new Error(`${api}_address is not a URL: ${address}`);
    this.url = new URL(this.socketPath ? 'http://localhost' : address);
    this.boundHost = this.url.hostname;
    if (this.boundHost === '0.0.0.0') this.url.hostname = '127.0.0.1';
    if (!this.socketPath && !/:\d+\/?$/.test(address))
      this.url.port = String(DEFAULTS[api][this.isSecure ? 'https' : 'http']);
  }

  private get isSecure(): boolean {
    return this.url.protocol === 'https:';
  }

  /** A certificate is made out to a public name, not to this address. */
  get curlFlags(): string[] {
    return this.socketPath ? ['--unix-socket', this.socketPath] : this.isSecure ? ['-k'] : [];
  }

  /** By the time the frontend finds a port taken, it has overwritten the running server's keys. */
  async checkFree(): Promise<void> {
    if (this.socketPath) {
      const probe = connect(this.socketPath);
      const answers = await once(probe, 'connect').then(
        () => true,
        () => false,
      );
      probe.destroy();
      if (answers)
        throw new Error(
          `Cannot use the ${this.api} address: a server is listening on ${this.socketPath}`,
        );
      return;
    }
    const server = createServer();
    try {
      await once(server.listen(this.port, this.boundHost), 'listening');
    } catch (cause) {
      throw new Error(
        `Cannot use the ${this.api} address ${this.url.origin}; set ${this.api}_address in --ts-config: ${(cause as Error).message}`,
        { cause },
      );
    }
    await once(server.close(), 'close');
  }

  /** Undefined for a Unix socket. */
  get port(): number | undefined {
    return this.socketPath ? undefined : Number(this.url.port) || (this.isSecure ? 443 : 80);
  }

  async get(path: string, token: string | undefined): Promise<unknown> {
    return JSON.parse(await this.call(path, token));
  }

  async call(path: string, token: string | undefined): Promise<string> {
    const request = (this.isSecure ? httpsRequest : httpRequest)(new URL(path, this.url), {
      socketPath: this.socketPath,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      // No certificate is made out to this machine's own address.
      rejectUnauthorized:
        !/^(127\.[\d.]+|localhost|\[::1?])$/.test(this.url.hostname) && !this.isOwn,
      agent: false,
    });
    const [response] = (await once(request.end(), 'response')) as [IncomingMessage];
    const body = await text(response);
    if (response.statusCode === 200) return body;
    const reason = /"message": ?"(.{1,200}?)"/.exec(body)?.[1] ?? response.statusMessage;
    throw new Error(`${path} answered ${response.statusCode}: ${reason}`);
  }
}
