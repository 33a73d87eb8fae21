// The parts of the web platform that scripts reach for and QuickJS lacks.

const latin1 = (bytes) => Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
const codes = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));

function decodeLoosely(escaped) {
  try {
    return decodeURIComponent(escaped);
  } catch {
    return escaped.replace(/%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f])+|%[\da-f]{2}/gi, (sequence) => {
      try {
        return decodeURIComponent(sequence);
      } catch {
        return "\ufffd";
      }
    });
  }
}

class TextEncoder {
  encode(text = "") {
    return codes(unescape(encodeURIComponent(String(text).toWellFormed())));
  }
}

class TextDecoder {
  #isLatin1;

  constructor(label = "utf-8") {
    this.#isLatin1 = /^(latin1|iso-8859-1|ascii)$/i.test(label);
    if (!this.#isLatin1 && !/^utf-?8$/i.test(label)) throw new RangeError("The sandbox decodes only utf-8 and latin1.");
  }

  decode(bytes = []) {
    const text = latin1(new Uint8Array(bytes));
    return this.#isLatin1 ? text : decodeLoosely(escape(text));
  }
}

class URLSearchParams {
  #pairs;

  constructor(source = "") {
    if (typeof source === "string") {
      const fields = source.replace(/^\?/, "").replaceAll("+", " ").split("&").filter(Boolean);
      source = fields.map((field) => /^([^=]*)=?(.*)/s.exec(field).slice(1).map(decodeLoosely));
    }
    this.#pairs = Array.from(Symbol.iterator in source ? source : Object.entries(source), (pair) => pair.map(String));
  }

  get size() { return this.#pairs.length; }
  append(name, value) { this.#pairs.push([String(name), String(value)]); }
  delete(name) { this.#pairs = this.#pairs.filter(([key]) => key !== name); }
  get(name) { return this.getAll(name)[0] ?? null; }
  getAll(name) { return this.#pairs.filter(([key]) => key === name).map(([, value]) => value); }
  has(name) { return this.get(name) !== null; }
  sort() { this.#pairs.sort(([a], [b]) => (a > b) - (a < b)); }
  forEach(callback) { this.#pairs.forEach(([key, value]) => callback(value, key, this)); }
  keys() { return this.entries().map(([key]) => key); }
  values() { return this.entries().map(([, value]) => value); }
  entries() { return this.#pairs.values(); }
  [Symbol.iterator]() { return this.entries(); }

  set(name, value) {
    const index = this.#pairs.findIndex(([key]) => key === name);
    this.delete(name);
    this.#pairs.splice(index < 0 ? this.size : index, 0, [String(name), String(value)]);
  }

  toString() {
    const encode = (text) => encodeURIComponent(text).replace(/[!'()~]/g, escape).replaceAll("%20", "+");
    return this.#pairs.map((pair) => pair.map(encode).join("=")).join("&");
  }
}

const URL_PARTS = /^([a-z][a-z\d+.-]*:)?(?:\/\/([^/?#]*))?([^?#]*)(\?[^#]*)?(#.*)?$/is;
const AUTHORITY = /^(?:([^:@]*)(?::([^@]*))?@)?(\[.*\]|[^:]*)(?::(\d*))?$/s;
const DEFAULT_PORTS = { "http:": "80", "https:": "443", "ws:": "80", "wss:": "443", "ftp:": "21" };

function withoutDots(path) {
  const kept = [];
  for (const segment of path.replace(/(^|\/)(\.\.?)$/, "$1$2/").split("/").slice(1)) {
    if (segment === "..") kept.pop();
    else if (segment !== ".") kept.push(segment);
  }
  return `/${kept.join("/")}`;
}

/** Resolves references as RFC 3986 does. Host names are not converted to Punycode. */
class URL {
  #search;
  #hasAuthority;

  constructor(text, base) {
    const escaped = String(text).trim().replace(/[^\x21-\x7e]+|["<>]/g, encodeURIComponent);
    let [, protocol, authority, path, search, hash] = URL_PARTS.exec(escaped);
    if (!protocol && base !== undefined) {
      const [, baseProtocol, baseAuthority, basePath, baseSearch] = URL_PARTS.exec(new URL(base).href);
      protocol = baseProtocol;
      if (authority === undefined) {
        authority = baseAuthority;
        if (!path) [path, search] = [basePath, search ?? baseSearch];
        else if (path[0] !== "/") path = basePath.replace(/[^/]*$/, "") + path;
      }
    }
    const parts = AUTHORITY.exec(authority ?? "");
    this.protocol = protocol?.toLowerCase();
    if (!protocol || !parts || (this.protocol in DEFAULT_PORTS && !parts[3])) throw new TypeError(`Invalid URL: ${text}`);
    this.#hasAuthority = authority !== undefined;
    [, this.username = "", this.password = "", this.hostname, this.port = ""] = parts;
    this.hostname = this.hostname.toLowerCase();
    if (this.port === DEFAULT_PORTS[this.protocol]) this.port = "";
    this.pathname = this.#hasAuthority ? withoutDots(path) : path;
    this.search = search ?? "";
    this.hash = hash ?? "";
  }

  static canParse(text, base) {
    try {
      return Boolean(new URL(text, base));
    } catch {
      return false;
    }
  }

  get search() {
    const edited = String(this.searchParams);
    const query = edited === String(new URLSearchParams(this.#search)) ? this.#search : edited;
    return query && `?${query}`;
  }

  set search(text) {
    this.#search = text.replace(/^\?/, "");
    this.searchParams = new URLSearchParams(text);
  }

  get host() { return this.hostname + (this.port && `:${this.port}`); }
  get origin() { return this.protocol in DEFAULT_PORTS ? `${this.protocol}//${this.host}` : "null"; }

  get href() {
    const user = this.username + (this.password && `:${this.password}`);
    const authority = this.#hasAuthority ? `//${user && `${user}@`}${this.host}` : "";
    return this.protocol + authority + this.pathname + this.search + this.hash;
  }

  toString() { return this.href; }
  toJSON() { return this.href; }
}

function structuredClone(value, _options, copies = new Map()) {
  if (typeof value !== "object" || value === null || value instanceof Error) return value;
  if (copies.has(value)) return copies.get(value);
  if (value instanceof Date || value instanceof RegExp || ArrayBuffer.isView(value)) return new value.constructor(value);
  const clone = (item) => structuredClone(item, undefined, copies);
  const copy = value instanceof Map ? new Map() : value instanceof Set ? new Set() : Array.isArray(value) ? [] : {};
  copies.set(value, copy);
  if (copy instanceof Map) value.forEach((item, key) => copy.set(clone(key), clone(item)));
  else if (copy instanceof Set) value.forEach((item) => copy.add(clone(item)));
  else for (const [key, item] of Object.entries(value)) copy[key] = clone(item);
  return copy;
}

const randomBelow = (limit) => Math.floor(Math.random() * limit);

Object.assign(globalThis, {
  TextEncoder,
  TextDecoder,
  URL,
  URLSearchParams,
  structuredClone,
  performance: { now: () => Date.now() },
  crypto: {
    randomUUID: () =>
      "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (mark) =>
        (mark === "x" ? randomBelow(16) : 8 + randomBelow(4)).toString(16),
      ),
    getRandomValues(array) {
      array.set(array.map(() => randomBelow(2 ** 32)));
      return array;
    },
  },
});
