// Intl.NumberFormat, and toLocaleString for numbers.

const SYMBOLS = {
  ...{ USD: "$", EUR: "€", GBP: "£", JPY: "¥", INR: "₹", KRW: "₩", ILS: "₪", PHP: "₱", VND: "₫", CNY: "CN¥" },
  ...{ AUD: "A$", BRL: "R$", CAD: "CA$", HKD: "HK$", MXN: "MX$", NZD: "NZ$", TWD: "NT$", XCD: "EC$" },
};
const LOCAL_SYMBOLS = { US: {}, GB: { USD: "US$", JPY: "JP¥" }, CA: { USD: "US$", JPY: "JP¥", CAD: "$" } };
const CURRENCY_PLACES = {
  2: `AED ARS AUD BDT BGN BRL CAD CHF CNY CZK DKK EGP EUR GBP GHS HKD ILS INR KES KZT LKR MAD MXN MYR NGN NOK NZD PEN PHP
      PLN QAR RON RUB SAR SEK SGD THB TRY TWD UAH USD UYU XCD ZAR`,
  0: "CLP ISK JPY KRW PYG RWF UGX VND",
  3: "BHD JOD KWD LYD OMR TND",
};
const DECIMAL_TEXT = /^\s*[+-]?(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?\s*$/i;

/** The digits of `value` times 10^shift, rounded as its shortest decimal form reads: 1.005 gives 1.01. */
function decimalDigits(value, shift, places) {
  const [, whole, fraction = "", exponent = 0] = DECIMAL_TEXT.exec(value);
  const scale = Number(exponent) + shift + places - fraction.length;
  const [digits, power] = [BigInt(whole + fraction), 10n ** BigInt(Math.abs(scale))];
  const text = String(scale < 0 ? (digits + power / 2n) / power : digits * power).padStart(places + 1, "0");
  return [text.slice(0, text.length - places), text.slice(text.length - places)];
}

function digitCount(option, value, least, most) {
  if (value === undefined) return undefined;
  if (!(value >= least && value <= most)) throw new RangeError(`${option} value is out of range.`);
  return Math.floor(value);
}

/** Its symbol, if it has one, and its usual number of decimal places. */
function currencyOf(code, place) {
  if (code === undefined) throw new TypeError("Currency code is required with currency style.");
  const places = Object.keys(CURRENCY_PLACES).find((count) => CURRENCY_PLACES[count].includes(code));
  return [LOCAL_SYMBOLS[place][code] ?? SYMBOLS[code], Number(places ?? lacking(`currency: "${code}"`))];
}

function numberFormat(locales, options = {}) {
  const { style = "decimal", currency, useGrouping = true, minimumIntegerDigits = 1, ...rest } = options;
  const { minimumFractionDigits, maximumFractionDigits, ...others } = rest;
  refuseOthers(others);
  checkChoice("style", style, ["decimal", "percent", "currency"]);
  checkChoice("useGrouping", useGrouping, [true, false, "always", "auto"]);
  const [place, code] = [region(locales), currency === undefined ? undefined : `${currency}`.toUpperCase()];
  if (code !== undefined && !/^[A-Z]{3}$/.test(code)) throw new RangeError(`Invalid currency code : ${currency}`);
  const [symbol, cents] = style === "currency" ? currencyOf(code, place) : ["", 0];
  const width = digitCount("minimumIntegerDigits", minimumIntegerDigits, 1, 21);
  const asked = digitCount("maximumFractionDigits", maximumFractionDigits, 0, 20);
  const fewest = digitCount("minimumFractionDigits", minimumFractionDigits, 0, 20) ?? Math.min(cents, asked ?? cents);
  const most =
    digitCount("maximumFractionDigits", asked, fewest, 20) ?? Math.max(style === "decimal" ? 3 : cents, fewest);
  return (given) => {
    const value = typeof given === "bigint" ? given : Number(given);
    let text = Number.isNaN(value) ? "NaN" : "∞";
    if (typeof value === "bigint" || Number.isFinite(value)) {
      // A string keeps the digits that a number would lose.
      const exact = typeof given === "string" && value && DECIMAL_TEXT.test(given) ? given : value;
      const [whole, fraction] = decimalDigits(exact, style === "percent" ? 2 : 0, most);
      text = whole.padStart(width, "0").replace(/\B(?=(\d{3})+$)/g, useGrouping ? "," : "");
      text = [text, fraction.replace(/0+$/, "").padEnd(fewest, "0")].filter(Boolean).join(".");
    }
    const sign = value < 0 || Object.is(value, -0) ? "-" : "";
    return sign + (symbol ?? code + (/^\d/.test(text) ? "\u00a0" : "")) + text + (style === "percent" ? "%" : "");
  };
}

defineIntl("NumberFormat", "format", numberFormat);
for (const type of [Number, BigInt]) {
  defineHidden(type.prototype, "toLocaleString", function (locales, options) {
    return numberFormat(locales, options)(type.prototype.valueOf.call(this));
  });
}
