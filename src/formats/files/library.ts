/** The worker is compiled as a script, which cannot import, so its loader lends it this. */
declare const importModule: ((specifier: string) => Promise<unknown>) | undefined;

/** Imports a URL, or a dependency that is not bundled. */
export function loadLibrary<Library>(specifier: string): Promise<Library> {
  return (
    typeof importModule === 'function' ? importModule(specifier) : import(specifier)
  ) as Promise<Library>;
}
