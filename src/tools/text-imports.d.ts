/** The build turns these files into strings. */
declare module '*.py' {
  const source: string;
  export default source;
}
