// What the web's interfaces share. Each file of this folder gives Node's answer or throws.

/** Text as the web takes it: a symbol is refused, and a lone surrogate becomes U+FFFD. */
const scalarText = (value) => `${value}`.toWellFormed();

const isObject = (value) => Object(value) === value;

const coded = (error, code) => Object.assign(error, { code });

function needArguments(given, wanted, method) {
  if (given.length >= wanted) return;
  throw coded(new TypeError(`${method} needs ${wanted} argument${wanted > 1 ? "s" : ""}.`), "ERR_MISSING_ARGS");
}

function defineHidden(target, name, value) {
  Object.defineProperty(target, name, { value, writable: true, configurable: true, enumerable: false });
}

/** Makes a class global, with its members enumerable as an interface's are. */
function expose(type) {
  for (const name of Object.getOwnPropertyNames(type.prototype)) {
    if (name !== "constructor") Object.defineProperty(type.prototype, name, { enumerable: true });
  }
  Object.defineProperty(type.prototype, Symbol.toStringTag, { value: type.name, configurable: true });
  defineHidden(globalThis, type.name, type);
}
