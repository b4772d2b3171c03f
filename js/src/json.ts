/** JSON between JavaScript and the core, with integers kept exact. */

/** A number up to 2^53, and a bigint past that. Arguments may be either at any size. */
export type Integer = number | bigint;
export type JsonValue =
  null | boolean | number | bigint | string | JsonValue[] | { [key: string]: JsonValue };

const LONG_DIGITS = /\d{16}/;
/** An escape, a quote or a number. A pattern for a whole string would overflow the stack on a long one. */
const TOKEN = /\\.|"|-?\d[\d.e+-]*/g;

/** Short, whatever the text holds. */
function absentFrom(text: string): string {
  const mark = `#${Math.random()}#`;
  return text.includes(mark) ? absentFrom(text) : mark;
}

/** Reads the core's own output. */
export function decodeJson(text: string): JsonValue {
  if (!LONG_DIGITS.test(text)) {
    return JSON.parse(text);
  }
  // JSON.parse would round them, so they pass through it as strings, under a mark that no other string has.
  const mark = absentFrom(text);
  let isInString = false;
  const marked = text.replace(TOKEN, (token) => {
    isInString = isInString !== (token === '"');
    const isBig = !isInString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return isBig ? `"${mark}${token}"` : token;
  });
  return JSON.parse(marked, (_key, value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

/** Like JSON.stringify on one line, but a bigint is written as its digits. */
export function encodeJson(value: unknown): string {
  if (typeof value === "bigint") {
    return String(value);
  }
  if (Array.isArray(value)) {
    return `[${value.map(encodeJson).join(",")}]`;
  }
  if (typeof value === "object" && value !== null) {
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${encodeJson(member)}`).join(",")}}`;
  }
  return JSON.stringify(value) ?? "null";
}

const answerTexts = new WeakMap<object, string>();

export function decodeAnswer<Answer extends object>(text: string): Answer {
  const answer = decodeJson(text) as Answer;
  answerTexts.set(answer, text);
  return answer;
}

/** The JSON of an answer, byte for byte as the core wrote it. Any other value is written on one line. */
export function stringify(answer: object): string {
  return answerTexts.get(answer) ?? `${encodeJson(answer)}\n`;
}
