// structuredClone.

const CLONED_ERRORS = { Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };
const BOXES = [Number, String, Boolean, BigInt];
const VIEWS = [
  ...[Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array],
  ...[Float16Array, Float32Array, Float64Array, BigInt64Array, BigUint64Array, DataView],
];
const NEVER_CLONED = [Function, Symbol, Promise, WeakMap, WeakSet, SharedArrayBuffer, Iterator, URL, URLSearchParams];

function cloneRefusal(value) {
  return new DOMException(`${Object.prototype.toString.call(value)} could not be cloned.`, "DataCloneError");
}

/** The copy of an object, still without the values that it holds. */
function shellOf(value, clone) {
  if (Array.isArray(value)) return new Array(value.length);
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return {};
  const isA = (type) => value instanceof type;
  if (NEVER_CLONED.some(isA)) throw cloneRefusal(value);
  if (isA(Map)) return new Map();
  if (isA(Set)) return new Set();
  if (isA(Date)) return new Date(value);
  if (isA(RegExp)) return new RegExp(value.source, value.flags);
  if (isA(Error)) return new (Object.hasOwn(CLONED_ERRORS, value.name) ? CLONED_ERRORS[value.name] : Error)();
  if (isA(ArrayBuffer)) {
    const copy = new ArrayBuffer(
      value.byteLength,
      value.resizable ? { maxByteLength: value.maxByteLength } : undefined,
    );
    new Uint8Array(copy).set(new Uint8Array(value));
    return copy;
  }
  const [view, box] = [VIEWS.find(isA), BOXES.find(isA)];
  if (view) return new view(clone(value.buffer), value.byteOffset, value.length ?? value.byteLength);
  return box ? Object(box.prototype.valueOf.call(value)) : {};
}

function fillShell(copy, value, clone) {
  if (Array.isArray(copy) || Object.getPrototypeOf(copy) === Object.prototype) {
    for (const key of Object.keys(value)) {
      const item = clone(value[key]);
      if (key !== "__proto__") copy[key] = item;
      else Object.defineProperty(copy, key, { value: item, writable: true, configurable: true, enumerable: true });
    }
  } else if (copy instanceof Map) {
    for (const [key, item] of [...Map.prototype.entries.call(value)]) copy.set(clone(key), clone(item));
  } else if (copy instanceof Set) {
    for (const item of [...Set.prototype.values.call(value)]) copy.add(clone(item));
  } else if (copy instanceof Error) {
    if (Object.hasOwn(value, "message")) defineHidden(copy, "message", `${value.message}`);
    if (Object.hasOwn(value, "cause")) defineHidden(copy, "cause", clone(value.cause));
    defineHidden(copy, "stack", value.stack);
  }
}

globalThis.structuredClone = function structuredClone(original, options = undefined) {
  needArguments(arguments, 1, "structuredClone");
  const copies = new Map();
  const clone = (value) => {
    if (typeof value === "symbol") throw cloneRefusal(value);
    if (!isObject(value)) return value;
    if (!copies.has(value)) {
      copies.set(value, shellOf(value, clone));
      fillShell(copies.get(value), value, clone);
    }
    return copies.get(value);
  };
  const moved = [...(options?.transfer ?? [])];
  if (!moved.every((buffer) => buffer instanceof ArrayBuffer))
    throw new TypeError("Only an ArrayBuffer can be transferred.");
  const copy = clone(original);
  moved.forEach((buffer) => buffer.transfer(0));
  return copy;
};
