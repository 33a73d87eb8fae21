// English formats, in place of QuickJS's, which ignore their arguments. What is missing here throws.

let zones = {}; // The periods of each time zone that the script names.

function region(locales) {
  const [locale = "en"] = [locales].flat();
  const found = /^(?:default|en(?:-(US|GB|CA))?)$/i.exec(locale);
  if (!found) throw new RangeError(`The sandbox has no locale ${locale}. Use en-US, en-GB or en-CA.`);
  return found[1]?.toUpperCase() ?? "US";
}

function lacking(option, value) {
  throw new RangeError(`The sandbox has no format with ${option}: ${JSON.stringify(value)}. Build the text yourself.`);
}

function refuseOthers(others) {
  for (const [option, value] of Object.entries(others)) if (value !== undefined) lacking(option, value);
}

const SYMBOLS = { USD: "$", EUR: "€", GBP: "£", JPY: "¥", INR: "₹", KRW: "₩", CNY: "CN¥", CAD: "CA$", AUD: "A$" };
const LOCAL_SYMBOLS = { US: {}, GB: { USD: "US$", JPY: "JP¥" }, CA: { USD: "US$", JPY: "JP¥", CAD: "$" } };

/** The digits of `value` times 10^shift, rounded as its shortest decimal form reads: 1.005 gives 1.01. */
function decimalDigits(value, shift, places) {
  const [, whole, fraction = "", exponent = 0] = /(\d+)(?:\.(\d+))?(?:e(.+))?/.exec(value);
  const scale = Number(exponent) + shift + places - fraction.length;
  const [digits, power] = [BigInt(whole + fraction), 10n ** BigInt(Math.abs(scale))];
  const text = String(scale < 0 ? (digits + power / 2n) / power : digits * power).padStart(places + 1, "0");
  return [text.slice(0, text.length - places), text.slice(text.length - places)];
}

function formatNumber(value, locales, options = {}) {
  const { style = "decimal", currency, useGrouping = true, minimumIntegerDigits = 1, ...rest } = options;
  const { minimumFractionDigits, maximumFractionDigits, ...others } = rest;
  refuseOthers(others);
  const symbol = LOCAL_SYMBOLS[region(locales)][currency] ?? SYMBOLS[currency] ?? `${currency}\u00a0`;
  const cents = ["JPY", "KRW"].includes(currency) ? 0 : 2;
  const usual = { decimal: [0, 3], percent: [0, 0], currency: [cents, cents] }[style] ?? lacking("style", style);
  const fewest = minimumFractionDigits ?? Math.min(usual[0], maximumFractionDigits ?? Infinity);
  const most = maximumFractionDigits ?? Math.max(usual[1], fewest);
  let text = Number.isNaN(value) ? "NaN" : "∞";
  if (typeof value === "bigint" || Number.isFinite(value)) {
    const [whole, fraction] = decimalDigits(value, style === "percent" ? 2 : 0, most);
    text = whole.padStart(minimumIntegerDigits, "0").replace(/\B(?=(\d{3})+$)/g, useGrouping ? "," : "");
    text = [text, fraction.replace(/0+$/, "").padEnd(fewest, "0")].filter(Boolean).join(".");
  }
  const sign = value < 0 || Object.is(value, -0) ? "-" : "";
  return sign + (style === "currency" ? symbol : "") + text + (style === "percent" ? "%" : "");
}

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const DATE = { year: "numeric", month: "numeric", day: "numeric" };
const TIME = { hour: "numeric", minute: "2-digit", second: "2-digit" };

const twoDigits = (number) => String(number % 100).padStart(2, "0");
const spelled = (name, width) => name.slice(0, { long: undefined, short: 3, narrow: 1 }[width]);
const joined = (parts, separator) => parts.filter(Boolean).join(separator);

function datePart(date, place, { weekday, year, month, day }) {
  const named = ["long", "short", "narrow"].includes(month);
  const padded = !named && month && (year || day) && place !== "US";
  const digits = (number, width) => width && (padded || width === "2-digit" ? twoDigits(number) : String(number));
  const y = year && (year === "2-digit" ? twoDigits(date.getUTCFullYear()) : String(date.getUTCFullYear()));
  const m = named ? spelled(MONTHS[date.getUTCMonth()], month) : digits(date.getUTCMonth() + 1, month);
  const d = digits(date.getUTCDate(), day);
  const w = weekday && spelled(WEEKDAYS[date.getUTCDay()], weekday);
  if (!named) return joined([w, joined({ US: [m, d, y], GB: [d, m, y], CA: [y, m, d] }[place], place === "CA" ? "-" : "/")], ", ");
  if (place === "GB") return joined([w, joined([d, m, y], " ")], y ? ", " : " ");
  return joined([w, joined([joined([m, d], " "), y], d ? ", " : " ")], ", ");
}

function timePart(date, place, { hour, minute, second, hour12 = place !== "GB" }) {
  const hours = hour12 ? date.getUTCHours() % 12 || 12 : date.getUTCHours();
  const h = hour && (hour === "2-digit" || !hour12 ? twoDigits(hours) : String(hours));
  const half = { US: ["AM", "PM"], GB: ["am", "pm"], CA: ["a.m.", "p.m."] }[place][Number(date.getUTCHours() >= 12)];
  const clock = joined([h, minute && twoDigits(date.getUTCMinutes()), second && twoDigits(date.getUTCSeconds())], ":");
  return joined([clock, hour && hour12 && half], " ");
}

function periodAt(date, timeZone) {
  if (timeZone === "UTC") return [0, 0, "UTC"];
  if (!Object.hasOwn(zones, timeZone)) {
    throw new RangeError(`Unknown time zone ${timeZone}. Write its IANA name in the script, as in "Europe/Paris".`);
  }
  return zones[timeZone].findLast(([start]) => start * 1000 <= date) ?? zones[timeZone][0];
}

/** `usual` holds the fields that are shown unless one of `deciding` is asked for. */
function formatDate(date, locales, options = {}, usual = DATE, deciding = { ...DATE, ...TIME, weekday: true }) {
  if (Number.isNaN(date.getTime())) return "Invalid Date";
  if (!Object.keys(deciding).some((field) => options[field])) options = { ...options, ...usual };
  const { weekday, year, month, day, hour, minute, second, hour12, timeZone = "UTC", timeZoneName, ...others } = options;
  refuseOthers({ ...others, timeZoneName: timeZoneName === "short" ? undefined : timeZoneName });
  const [place, [, offset, abbreviation]] = [region(locales), periodAt(date, timeZone)];
  const local = new Date(date.getTime() + offset * 1000);
  const text = joined([datePart(local, place, options), timePart(local, place, options)], month === "long" ? " at " : ", ");
  return joined([text, timeZoneName && abbreviation], " ");
}

/** By letters, then accents, then case, with punctuation before digits and digits before letters. */
function compareText(first, second, _locales, { numeric, sensitivity = "variant" } = {}) {
  const accents = (text) => text.normalize("NFD").toLowerCase();
  const letters = (text) => {
    const key = accents(text).replace(/[\u0300-\u036f]/g, "");
    const marked = key.replace(/[ -/:-@[-`{-~]/g, (mark) => String.fromCharCode(1 + PUNCTUATION.indexOf(mark)));
    return numeric ? marked.replace(/\d+/g, (digits) => digits.padStart(30, "0")) : marked;
  };
  const cases = (text) => Array.from(text, (letter) => Number(letter !== letter.toLowerCase())).join("");
  for (const key of { base: [letters], accent: [letters, accents], case: [letters, cases] }[sensitivity] ?? [letters, accents, cases]) {
    const [a, b] = [key(first), key(second)];
    if (a !== b) return a < b ? -1 : 1;
  }
  return 0;
}

const PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";

function replaceMethod(type, name, format) {
  type.prototype[name] = function (...args) {
    return format(this, ...args);
  };
}

replaceMethod(Number, "toLocaleString", (number, ...args) => formatNumber(Number(number), ...args));
replaceMethod(String, "localeCompare", (text, other, ...args) => compareText(String(text), String(other), ...args));
replaceMethod(Date, "toLocaleString", (date, locales, options) => formatDate(date, locales, options, { ...DATE, ...TIME }));
replaceMethod(Date, "toLocaleTimeString", (date, locales, options) => formatDate(date, locales, options, TIME, TIME));
replaceMethod(Date, "toLocaleDateString", (date, locales, options) =>
  formatDate(date, locales, options, DATE, { ...DATE, weekday: true }),
);
Object.defineProperty(BigInt.prototype, "toLocaleString", {
  value(...args) {
    return formatNumber(BigInt(this), ...args);
  },
});

// Plain functions, since these may be called with or without `new`.
globalThis.Intl = {
  NumberFormat: function (...args) {
    return { format: (value) => formatNumber(typeof value === "bigint" ? value : Number(value), ...args) };
  },
  DateTimeFormat: function (locales, options) {
    return { format: (date = Date.now()) => formatDate(new Date(date), locales, options) };
  },
  Collator: function (...args) {
    return { compare: (first, second) => compareText(String(first), String(second), ...args) };
  },
};
