// URL and URLSearchParams. These classes hold the state.
// Ada, which Node also uses, parses and writes it in `worker/urls.py`.

const hostUrl = globalThis.$url;
delete globalThis.$url;

const URL_FIELDS = "href origin protocol username password host hostname port pathname search hash".split(" ");
// The host's memory and time are not the script's, so what it is handed has limits of its own.
const MAX_URL_CHARACTERS = 8_000_000;
const MAX_QUERY_PAIRS = 100_000;

function askAda(...request) {
  const text = stringify(request);
  if (guarding) lookAhead.known(text);
  if (text.length > MAX_URL_CHARACTERS) throw new RangeError("A URL or query may have 8,000,000 characters.");
  const answer = hostUrl(text);
  if (answer === undefined) throw new InternalError("out of memory");
  return parse(answer);
}

function checkPairCount(pairs) {
  if (pairs > MAX_QUERY_PAIRS) throw new RangeError("A query may have 100,000 parameters.");
}

function parseQuery(query) {
  checkPairCount(query.split("&", MAX_QUERY_PAIRS + 1).length);
  return query ? askAda("parse_query", query) : [];
}

function parseUrl(given, method) {
  needArguments(given, 1, method);
  const [text, base] = given;
  return askAda("parse_url", scalarText(text), base === undefined ? null : scalarText(base));
}

function invalidUrl(input) {
  return Object.assign(coded(new TypeError("Invalid URL"), "ERR_INVALID_URL"), { input: `${input}` });
}

function pairsOf(source) {
  if (!isObject(source)) return parseQuery(scalarText(source));
  if (source[Symbol.iterator] == null) {
    return [...new Map(Object.entries(source).map((pair) => pair.map(scalarText)))];
  }
  return [...source].map((pair) => {
    const items = isObject(pair) && pair[Symbol.iterator] ? [...pair] : [];
    if (items.length === 2) return items.map(scalarText);
    throw coded(new TypeError("Each query pair must be an iterable [name, value] tuple"), "ERR_INVALID_TUPLE");
  });
}

/** How a URL reaches the private state of its `searchParams`. */
let replacePairs, takeEdits;

class URLSearchParams {
  #pairs;
  #edited = false;

  static {
    replacePairs = (params, pairs) => void ([params.#pairs, params.#edited] = [pairs, false]);
    takeEdits = (params) => {
      const query = params.#edited ? params.#written() : undefined;
      params.#edited = false;
      return query;
    };
  }

  constructor(source = "") {
    this.#pairs = pairsOf(source);
  }

  get size() {
    return this.#pairs.length;
  }

  append(name, value) {
    needArguments(arguments, 2, "append");
    this.#pairs.push([scalarText(name), scalarText(value)]);
    this.#edited = true;
  }

  delete(name, value = undefined) {
    needArguments(arguments, 1, "delete");
    const matches = this.#matcher(name, value);
    this.#edit(this.#pairs.filter((pair) => !matches(pair)));
  }

  get(name) {
    needArguments(arguments, 1, "get");
    return this.#pairs.find(this.#matcher(name))?.[1] ?? null;
  }

  getAll(name) {
    needArguments(arguments, 1, "getAll");
    return this.#pairs.filter(this.#matcher(name)).map((pair) => pair[1]);
  }

  has(name, value = undefined) {
    needArguments(arguments, 1, "has");
    return this.#pairs.some(this.#matcher(name, value));
  }

  set(name, value) {
    needArguments(arguments, 2, "set");
    const pair = [scalarText(name), scalarText(value)];
    const matches = this.#matcher(pair[0]);
    const first = this.#pairs.findIndex(matches);
    if (first < 0) this.#pairs.push(pair);
    else this.#pairs = this.#pairs.filter((each) => !matches(each)).toSpliced(first, 0, pair);
    this.#edited = true;
  }

  sort() {
    this.#edit(this.#pairs.toSorted(([a], [b]) => (a > b) - (a < b)));
  }

  entries() {
    return this.#iterate((pair) => [...pair]);
  }

  forEach(callback, self = undefined) {
    if (typeof callback !== "function") throw coded(new TypeError("forEach needs a function."), "ERR_INVALID_ARG_TYPE");
    for (const [name, value] of this.#iterate((pair) => pair)) callback.call(self, value, name, this);
  }

  keys() {
    return this.#iterate((pair) => pair[0]);
  }

  values() {
    return this.#iterate((pair) => pair[1]);
  }

  toString() {
    return this.#written();
  }

  #written() {
    checkPairCount(this.#pairs.length);
    return this.#pairs.length ? askAda("write_query", this.#pairs) : "";
  }

  #edit(pairs) {
    [this.#pairs, this.#edited] = [pairs, true];
  }

  #matcher(name, value) {
    const [key, wanted] = [scalarText(name), value === undefined ? undefined : scalarText(value)];
    return (pair) => pair[0] === key && (wanted === undefined || pair[1] === wanted);
  }

  /** It sees edits that are made meanwhile, and goes on after a loop has left it. */
  #iterate(pick) {
    let position = 0;
    const next = () =>
      position < this.#pairs.length
        ? { value: pick(this.#pairs[position++]), done: false }
        : { value: undefined, done: true };
    return Object.create(Iterator.prototype, {
      next: { value: next },
      [Symbol.toStringTag]: { value: "URLSearchParams Iterator" },
    });
  }
}

defineHidden(URLSearchParams.prototype, Symbol.iterator, URLSearchParams.prototype.entries);

const PARSED = Symbol();

class URL {
  #fields;
  #params;

  static {
    URL_FIELDS.forEach((name, position) => {
      const get = function () {
        return this.#current()[position];
      };
      const set = function (value) {
        this.#set(name, scalarText(value));
      };
      Object.defineProperty(this.prototype, name, {
        get,
        set: name === "origin" ? undefined : set,
        configurable: true,
      });
    });
  }

  constructor(text, base = undefined) {
    this.#fields = text === PARSED ? base : parseUrl(arguments, "URL");
    if (!this.#fields) throw invalidUrl(text);
  }

  static canParse(...given) {
    return parseUrl(given, "canParse") !== null;
  }

  static parse(...given) {
    const fields = parseUrl(given, "parse");
    return fields && new URL(PARSED, fields);
  }

  get searchParams() {
    return (this.#params ??= new URLSearchParams(this.#search()));
  }

  toString() {
    return this.#current()[0];
  }

  toJSON() {
    return this.#current()[0];
  }

  #search() {
    return this.#fields[URL_FIELDS.indexOf("search")];
  }

  /** Edits of `searchParams` are written when the URL is next used, so that many of them cost one call. */
  #current() {
    const query = this.#params && takeEdits(this.#params);
    if (query !== undefined) this.#update("search", query);
    return this.#fields;
  }

  #update(name, value) {
    const fields = name === "href" ? parseUrl([value]) : askAda("edit_url", this.#fields[0], name, value);
    if (!fields) throw invalidUrl(value);
    this.#fields = fields;
  }

  #set(name, value) {
    this.#current();
    this.#update(name, value);
    if (this.#params && (name === "search" || name === "href")) replacePairs(this.#params, parseQuery(this.#search()));
  }
}

[URL, URLSearchParams].forEach(expose);
