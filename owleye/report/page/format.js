import { terms } from "./data.js";

const PLAIN = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 });
const CENTS = new Intl.NumberFormat("en", { minimumFractionDigits: 2 });

export const ZONE = terms.seconds === null || terms.byDay ? "" : " UTC";

export const count = (number) => PLAIN.format(number);
export const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const signed = (shift) => `${shift < 0 ? "−" : "+"}${Math.abs(shift).toFixed(2)}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const nameOf = (node) => node.name ?? node.id;

// Writes a column's numbers so that their decimal points line up, if they are whole cents.
export function figures(cells) {
  const inCents = cells.every((it) => it === null || Number(it.toFixed(2)) === it);
  const format = inCents && cells.some((it) => it % 1) ? CENTS : PLAIN;
  return (number) => (number === null ? "" : format.format(number));
}

// A date in UTC, or the number as the log gave it.
export function moment(time) {
  if (time === null) return "";
  const date = new Date(terms.seconds === null ? Number.NaN : time * terms.seconds * 1000);
  if (Number.isNaN(date.getTime())) return String(Number(time.toPrecision(15)));
  const [day, clock] = date.toISOString().split("T");
  return terms.byDay ? day : `${day} ${clock.replace(/(\.000)?Z$/, "")}`;
}

// Labels of about `most` characters that still tell the names apart: IBANs of one bank differ only at the end.
export function shortened(names, most) {
  const cuts = [
    (letters) => [...letters.slice(0, 4), "…", ...letters.slice(5 - most)],
    (letters) => [...letters.slice(0, most - 5), "…", ...letters.slice(-4)],
    (letters) => [...letters.slice(0, most), "…", ...letters.slice(-most)],
  ];
  for (const cut of cuts) {
    const labels = names.map((name) => {
      const short = cut([...name]).join("");
      return short.length < name.length ? short : name;
    });
    if (new Set(labels).size === new Set(names).size) return labels;
  }
  return names;
}
