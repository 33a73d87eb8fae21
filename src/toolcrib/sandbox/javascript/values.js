// From a script's values to plain JSON, and to text. The worker joins this file with the others into one scope.

const { stringify, parse } = JSON;

class TooDeep extends Error {}

/** `onPromise` gives what stands in for a promise. `around` holds the containers that `value` is inside. */
function plain(value, onPromise, depth, around = []) {
  switch (typeof value) {
    case "string":
      return value.toWellFormed();
    case "bigint":
      return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
    case "symbol":
      return String(value);
    case "function":
      return standIns.has(value) ? marker(WHOLE, value) : undefined;
    case "object":
      break;
    default:
      return value;
  }
  if (value === null) return null;
  if (value instanceof Promise) return plain(onPromise(value), onPromise, depth, around);
  if (around.includes(value)) return "[Circular]";
  if (around.length > depth) throw new TooDeep();
  around.push(value);
  const converted = plainObject(value, (item) => plain(item, onPromise, depth, around));
  around.pop();
  return converted;
}

function plainObject(value, convert) {
  if (Array.isArray(value)) return value.map(convert);
  if (typeof value.toJSON === "function") return convert(value.toJSON());
  if (value instanceof Error) return convert(value instanceof ToolError ? value.message : String(value));
  if (value instanceof RegExp) return String(value);
  if (value instanceof ArrayBuffer) return Array.from(new Uint8Array(value));
  const isMap = value instanceof Map;
  if (!isMap && Symbol.iterator in value) return Array.from(value, convert);
  const object = Object.create(null);
  for (const [key, item] of isMap ? value : Object.entries(value)) {
    object[typeof key === "string" ? key.toWellFormed() : stringify(convert(key))] = convert(item);
  }
  return object;
}

function show(value, onPromise) {
  if (typeof value !== "object") return String(value).toWellFormed();
  // Node's message leaves out which URL it was.
  if (value instanceof Error) return scalarText(value.code === "ERR_INVALID_URL" ? `${value}: ${value.input}` : value);
  return stringify(plain(value, onPromise, Infinity));
}

function format([first, ...rest], onPromise) {
  const text = (value) => show(value, onPromise);
  const asNumber = (convert) => (value) => text(typeof value === "bigint" ? value : convert(value));
  const fillers = { d: asNumber(Number), i: asNumber(parseInt), f: asNumber(parseFloat), c: () => "" };
  if (typeof first === "string" && rest.length) {
    first = first.replace(/%([sdifoOjc%])/g, (mark, kind) =>
      kind === "%" ? "%" : rest.length ? (fillers[kind] ?? text)(rest.shift()) : mark,
    );
  }
  return [first, ...rest].map(text).join(" ");
}
