// The service's replies in a reader's words: no ids, and no names that only a program would use.

import { count } from "./dom.js";

const NAMES = {
  questions: "The question",
  statements: "The statement",
  query: "The search",
  candidate_labels: "The labels",
  fields: "The columns",
  collection: "The collection's name",
  name: "The name",
  value: "The value",
};

export const gone = (kind) => `This ${kind} has expired, or has been deleted.`;

export const plainly = (text) =>
  text
    .replace(/There is no (document|review) '[^']*'\. It may have expired or been deleted\./, (_, kind) => gone(kind))
    .replace(/^`(\w+)(?:\.[^`]*)?`/, (whole, name) => (Object.hasOwn(NAMES, name) ? NAMES[name] : whole))
    .replace(/(?<=\. )(?:(?!\. ).)*\/v1\/.*?(?:\. |\.$)/g, "") // advice for programs
    .replace(/ \(`\w+`\)/g, "")
    .replace(/`(\w+)`/g, (_, name) => name.replaceAll("_", " "))
    .trim();

export const headingsOf = ({ row, column, scale }) => [row, column, scale].filter(Boolean).join("; ");

export const whereOf = ({ section, page }) => [section, page && `page ${page}`].filter(Boolean).join(" · ");

export const titleOf = (field) => field.replaceAll("_", " ");

export function usageText({ windows, windows_read: read, passages, passages_read: chosen }) {
  if (passages) return chosen < passages ? `Read the ${chosen} likeliest of ${count(passages, "passage")}` : `Read all: ${count(passages, "passage")}`;
  if (!read) return "";
  return read === windows ? `Read all: ${count(read, "window")}` : `${count(read, "window")} read`;
}
