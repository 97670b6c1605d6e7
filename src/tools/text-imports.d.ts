/** The build turns these files into strings. */
declare module '*.py' {
  const source: string;
  export default source;
}

declare module '*.opus' {
  const base64: string;
  export default base64;
}
