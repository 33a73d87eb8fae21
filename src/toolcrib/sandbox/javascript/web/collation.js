// Intl.Collator and localeCompare: by letters, then accents, then case.
// A comparison throws only if its outcome turns on a character whose place is not known here.

const PICTOGRAPHS = new RegExp(
  "[\u2600-\u262f\u2638-\u2689\u2690-\u2767\u2794-\u27bf\u2b00-\u2b55\u{1f1e6}-\u{1f1ff}\u{1f300}-\u{1f64f}" +
    "\u{1f680}-\u{1f6d2}\u{1f6e0}-\u{1f6ec}\u{1f7e0}-\u{1f7eb}\u{1f90c}-\u{1f9ff}]",
  "u",
);
const codeRange = (first, length) => String.fromCharCode(...Array.from({ length }, (_, step) => first + step));

// In order. Each group has the characters whose place is known, and a pattern for the others that fall among them.
const COLLATION_GROUPS = [
  ["\t\n\v\f\r _-‐‒–—―,、;:!¡?¿.。·'‹›\"«»()[]{}‖§¶@*/\\&#%‰†‡•"],
  ["`^°©®←→↑↓+±÷×<=>¬|¦~", PICTOGRAPHS],
  ["¤¢$£¥€₹"],
  ["0123456789"],
  ["abcdefghiıjklmnŋopqĸrstŧuvwxyzþ"],
  ["αβγδεζηθικλμνξοπρστυφχψω"],
  ["абвгдђеєжзѕиійјклљмнњопрстћуфхцчџшщъыьэюя"],
  ["", /[\u05d0-\u05ea]/],
  ["", /[\u0627-\u063a\u0641-\u064a]/],
  ["", /[\u0904-\u0939]/],
  ["", /[\u0e01-\u0e2e]/],
  [codeRange(0x1100, 19) + codeRange(0x1161, 21) + codeRange(0x11a8, 27)], // The parts of Hangul's syllables.
  ["あいうえおかきくけこさしすせそたちつてとなにぬねのはひふへほまみむめもやゆよらりるれろわゐゑをん"],
  ["", /[\u4e00-\u9fa5]/],
];
// In order.
const ACCENTS =
  "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304\u3099\u309a\u0335\u0309\u031b\u0323\u0326";
const STRUCK_LETTERS = { ø: "o\u0338", đ: "d\u0335", ħ: "h\u0335", ł: "l\u0335" };
// These have the letters of another spelling. How the two rank when all else is equal is not known.
const LOOK_ALIKES = {
  ...{
    ß: "ss",
    æ: "ae",
    œ: "oe",
    ð: "d",
    ς: "σ",
    ґ: "г",
    "‘": "'",
    "’": "'",
    "“": '"',
    "”": '"',
    "„": '"',
    "…": "...",
  },
  ...{ "\u00a0": " ", "\u202f": " ", "\u3000": " ", "™": "tm", "²": "2", "³": "3", ª: "a", º: "o" },
  ...Object.fromEntries(Array.from("ぁあぃいぅうぇえぉおっつゃやゅゆょよゎわ".match(/../g), (pair) => [...pair])),
};
const IGNORED = /[\0-\x08\x0e-\x1f\x7f\xad\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff]/;
const SORTED_AS_ENGLISH = /^(default|(en|de|it|nl|pt)(-[a-z]{2})?|fr(-(FR|BE|CH))?)$/i;
const ASCII_SORTED_AS_ENGLISH = /^(es|sv|fi|pl|ru|uk|ja|ko|zh)(-[a-z]{2})?$/i;
const MAX_SORT_KEYS = 50_000;

// A weight is a group, then a place in it. An unplaced character has its code point there, to tell it from others.
const GROUP_SIZE = 1 << 22;
const UNPLACED = 1 << 21;
const WEIGHTS = new Map(
  COLLATION_GROUPS.flatMap(([known], group) =>
    Array.from(known, (each, place) => [each, (group + 1) * GROUP_SIZE + place]),
  ),
);
const groupOf = (weight) => Math.floor(weight / GROUP_SIZE);

function weightOf(character) {
  if (WEIGHTS.has(character)) return WEIGHTS.get(character);
  const group = COLLATION_GROUPS.findIndex(([, others]) => others?.test(character));
  return (group + 1) * GROUP_SIZE + UNPLACED + character.codePointAt(0);
}

/** Its plain spelling, if it has a look-alike. Katakana are spelled as hiragana, and wide forms as ASCII. */
function lookAlike(character) {
  const code = character.codePointAt(0);
  const shift = code >= 0x30a1 && code <= 0x30f3 ? 0x60 : code >= 0xff01 && code <= 0xff5e ? 0xfee0 : 0;
  const shifted = shift ? String.fromCharCode(code - shift) : undefined;
  return LOOK_ALIKES[shifted ?? character] ?? shifted;
}

function sortKey(text, numeric) {
  const key = { letters: [], accents: [], cases: [], oddities: "" };
  const add = (weight, isUpper) => {
    key.letters.push(weight);
    key.accents.push(0);
    key.cases.push(Number(isUpper));
  };
  const spelled = text.normalize("NFD").replace(/[иИ]\u0306/g, (short) => short.normalize("NFC"));
  for (const piece of numeric ? (spelled.match(/\d+|./gsu) ?? []) : spelled) {
    if (!WEIGHTS.has(piece) && IGNORED.test(piece)) continue;
    if (numeric && /[^\P{Nd}\d]/u.test(piece)) lacking("`numeric` and digits other than 0 to 9");
    if (numeric && piece >= "0" && piece < ":") {
      const digits = piece.replace(/^0+(?=.)/, "");
      for (const place of [digits.length, ...digits]) add(WEIGHTS.get("0") + Number(place), false);
    } else if (ACCENTS.includes(piece)) {
      key.accents.push(1 + ACCENTS.indexOf(piece));
    } else {
      const lower = piece.toLowerCase();
      const alike = lookAlike(lower);
      const [letter, mark] = STRUCK_LETTERS[lower] ?? [alike ?? lower];
      for (const each of numeric && /\d/.test(letter) ? piece : letter) add(weightOf(each), lower !== piece);
      if (mark) key.accents.push(1 + ACCENTS.indexOf(mark));
      const isPlain = !alike && WEIGHTS.has(letter) && [lower, lower.toUpperCase()].includes(piece);
      if (!isPlain) key.oddities += `${key.letters.length}${piece}`;
    }
  }
  return key;
}

const sortKeys = [new Map(), new Map()];

function keptSortKey(text, numeric) {
  const kept = sortKeys[Number(numeric)];
  if (kept.size >= MAX_SORT_KEYS) kept.clear();
  if (!kept.has(text)) kept.set(text, sortKey(text, numeric));
  return kept.get(text);
}

function firstDifference(first, second) {
  let position = 0;
  while (position < first.length && first[position] === second[position]) position++;
  return [first[position] ?? -1, second[position] ?? -1];
}

/** Whether two different weights, or a weight and the end of the other text, are known to be in that order. */
function isOrdered(a, b) {
  const isPlaced = (weight) => weight % GROUP_SIZE < UNPLACED;
  return groupOf(a) !== 0 && groupOf(b) !== 0 && (groupOf(a) !== groupOf(b) || (isPlaced(a) && isPlaced(b)));
}

function unknownOrder(first, second, where = "") {
  const shown = [first, second].map((text) => stringify(text.slice(0, 40))).join(" and ");
  throw new RangeError(
    `The sandbox does not know the order of ${shown}${where}. Compare with < and >, which go by code.`,
  );
}

function collator(locales, options = {}) {
  const { numeric, sensitivity = "variant", caseFirst, ignorePunctuation, usage, collation } = options;
  checkChoice("sensitivity", sensitivity, ["base", "accent", "case", "variant"]);
  checkChoice("caseFirst", caseFirst, ["upper", "lower", "false", false]);
  checkChoice("usage", usage, ["sort"]);
  refuseOthers({ collation, ignorePunctuation: ignorePunctuation || undefined });
  const locale = firstLocale(locales);
  const isEnglish = SORTED_AS_ENGLISH.test(locale);
  if (!isEnglish && !ASCII_SORTED_AS_ENGLISH.test(locale))
    throw new RangeError(`The sandbox has no locale ${locale}. Use en.`);
  const levels = { base: [], accent: ["accents"], case: ["cases"], variant: ["accents", "cases"] }[sensitivity];
  return (one, other) => {
    const [first, second] = [`${one}`, `${other}`];
    if (first === second) return 0;
    if (!isEnglish && /[^\0-\x7f]/.test(first + second)) unknownOrder(first, second, ` in the locale ${locale}`);
    const [left, right] = [keptSortKey(first, Boolean(numeric)), keptSortKey(second, Boolean(numeric))];
    const [a, b] = firstDifference(left.letters, right.letters);
    if (a !== b) return isOrdered(a, b) ? Math.sign(a - b) : unknownOrder(first, second);
    const hasOddMarks = /\p{M}/u.test(left.oddities);
    if (levels.length && (hasOddMarks || left.oddities !== right.oddities)) unknownOrder(first, second);
    for (const level of levels) {
      const [x, y] = firstDifference(left[level], right[level]);
      if (x !== y) return Math.sign(level === "cases" && caseFirst === "upper" ? y - x : x - y);
    }
    return 0;
  };
}

const compareInEnglish = collator();

defineIntl("Collator", "compare", collator);
defineHidden(String.prototype, "localeCompare", function (other, locales, options) {
  return (locales === undefined && options === undefined ? compareInEnglish : collator(locales, options))(this, other);
});
