// Stand-ins for the results of calls that were not made. `sandbox/stand_ins.py` describes their markers.

const [WHOLE, END, AS_TEXT] = ["\ue000", "\ue001", "\ue002"];
const standIns = new WeakMap(); // Each one's number and keys.
const includes = String.prototype.includes;
let guarding = false; // Whether the built-in functions refuse a stand-in.

const unforeseeable = () => abort("unforeseeable");
const marker = (opening, value) => opening + stringify(standIns.get(value)) + END;

function standIn(path) {
  const child = (keys, key) => standIn([...keys, /^(0|[1-9]\d*)$/.test(key) ? Number(key) : key]);
  const proxy = new Proxy(() => {}, {
    get(_, key) {
      if (key === "then" || key === "toJSON") return undefined;
      if (key === Symbol.toPrimitive) return (hint) => (hint === "number" ? unforeseeable() : marker(AS_TEXT, proxy));
      return typeof key === "symbol" || key === "length" ? unforeseeable() : child(path, key);
    },
    apply(_, __, [key]) {
      const owner = path.slice(0, -1);
      if (path.at(-1) === "toString" && key === undefined) return marker(AS_TEXT, standIn(owner));
      if (path.at(-1) === "at" && Number.isInteger(key)) return standIn([...owner, key]);
      return path.at(-1) === "get" && typeof key === "string" ? standIn([...owner, key]) : unforeseeable();
    },
    ...Object.fromEntries(
      ["has", "ownKeys", "set", "deleteProperty", "defineProperty", "getOwnPropertyDescriptor", "getPrototypeOf"].map(
        (trap) => [trap, unforeseeable],
      ),
    ),
  });
  standIns.set(proxy, path);
  return proxy;
}

/** What `look_ahead.py` puts around the uses that a proxy cannot see. */
const lookAhead = {
  known(value) {
    if (standIns.has(value) || (typeof value === "string" && includes.call(value, AS_TEXT))) unforeseeable();
    return value;
  },
  addend(left, right) {
    if (typeof left !== "string" && typeof right !== "string") [left, right].forEach(lookAhead.known);
    return right;
  },
  add: (left, right) => left + lookAhead.addend(left, right),
  indexed(value) {
    if (!standIns.has(value)) return value;
    return (function* () {
      for (let index = 0; ; index++) yield value[index];
    })();
  },
};

/** For the runtime's own work on text that may hold markers. */
function unguarded(work) {
  const before = guarding;
  guarding = false;
  try {
    return work();
  } finally {
    guarding = before;
  }
}

/** Makes the built-in functions that would compute on a marker end the run instead. */
function guardBuiltIns() {
  if (guarding) return;
  const carriers = ["constructor", "toString", "valueOf", "toWellFormed", "concat", "trim", "trimStart", "trimEnd"];
  const guarded = [
    [String.prototype, Object.getOwnPropertyNames(String.prototype).filter((name) => !carriers.includes(name))],
    [Array.prototype, ["includes", "indexOf", "lastIndexOf"]],
    [Set.prototype, ["has", "add"]],
    [RegExp.prototype, ["test", "exec"]],
    [Array, ["isArray"]],
    [Number, ["isInteger", "isFinite", "isNaN", "parseInt", "parseFloat"]],
    [JSON, ["parse"]],
    [globalThis, ["Boolean", "parseInt", "parseFloat", "encodeURI", "encodeURIComponent", "btoa"]],
    [globalThis, ["URL", "Date", "Number"]],
  ];
  const check = (self, [first]) => guarding && [self, first].forEach(lookAhead.known);
  for (const [owner, names] of guarded) {
    for (const name of names.filter((each) => typeof owner[each] === "function")) {
      owner[name] = new Proxy(owner[name], {
        apply: (original, self, args) => (check(self, args), Reflect.apply(original, self, args)),
        construct: (original, args, target) => (check(null, args), Reflect.construct(original, args, target)),
      });
    }
  }
  // A stand-in's marker takes the place of its whole JSON, and markers inside strings stay unescaped.
  const markers = new RegExp(`"${WHOLE}(.+?)${END}"|${AS_TEXT}(.+?)${END}`, "g");
  JSON.stringify = (value, replacer, space) => {
    if (replacer && stringify(value, (_, item) => lookAhead.known(item))) return stringify(value, replacer, space);
    const text = stringify(value, (_, item) => (standIns.has(item) ? marker(WHOLE, item) : item), space);
    return unguarded(() => text?.replace(markers, (_, whole, inner) => AS_TEXT + parse(`"${whole ?? inner}"`) + END));
  };
  guarding = true;
}
