export interface MigrateOptions {
  out: string;
  samples: string[];
  /** The Python that runs the old handlers. By default, that of `export`. */
  python?: string;
  tolerance?: number;
  contentType?: string;
  /** In seconds, for a load and for each answer. */
  timeout?: number;
  /** What starts our worker. */
  command: readonly string[];
  packageRoot: string;
}
