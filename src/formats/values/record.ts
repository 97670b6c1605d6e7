/** Whether a value is an object of named fields, as opposed to a list, bytes, a Map or a scalar. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

/** Assigns like `record[key] = value`, except that `__proto__` is a key like any other. */
export function setField<Value>(record: Record<string, Value>, key: string, value: Value): void {
  if (key !== '__proto__') record[key] = value;
  else
    Object.defineProperty(record, key, {
      value,
      writable: true,
      enumerable: true,
      configurable: true,
    });
}
