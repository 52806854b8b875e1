// What a document's answers and a collection's have in common.

import { element, faultOf } from "./dom.js";

const isWorded = ({ text }) => /[\p{L}\p{N}]/u.test(text);

// The best answer, and any others that are found.
export const answersOf = ({ status, answers }) =>
  status === "absent" ? [] : answers.filter(isWorded).filter((each, n) => !n || each.status === "found");

// Guesses are fetched only when they are asked for, so the verdict never depends on them.
export function noAnswer(status, fetchGuesses, listed) {
  const place = element("div");
  const apart = element("details", "", element("summary", "", "Weak guesses"), place);
  async function load() {
    place.replaceChildren(element("progress"));
    try {
      const guesses = (await fetchGuesses()).answers.filter(isWorded);
      place.replaceChildren(guesses.length ? listed(guesses) : element("p", "none", "There are none."));
    } catch (error) {
      place.replaceChildren(element("p", "fault", ...faultOf(error, load)));
    }
  }
  apart.addEventListener("toggle", load, { once: true });
  return [element("p", "none", badge(status === "absent" ? status : "unsure"), " No answer found."), apart];
}

export const badge = (status) => element("b", `badge ${status}`, status);
