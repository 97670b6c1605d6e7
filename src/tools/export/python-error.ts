/** What Python raised. Its process goes on. */
export class PythonError extends Error {}
