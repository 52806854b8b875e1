// Which model judges statements, and leading from a question that asks for yes or no to one.

import { YES_OR_NO } from "./yes_or_no.js"; // the service's own pattern

export const asksYesOrNo = (question) => YES_OR_NO.test(question);

// A request's options, or null if no model can judge. The service chooses, unless it would be in doubt.
export function judgeOf(models) {
  const able = models.filter(({ zero_shot }) => zero_shot);
  const trained = able.filter(({ head }) => head !== "language");
  const best = trained.length ? trained : able;
  if (best.length > 1) return { model: best[0].name };
  return best.length || models.some(({ task }) => task === "judge") ? {} : null;
}

export function adviceOf(canJudge, where = "") {
  const cure = canJudge
    ? `Put it as a statement${where}, such as “The Customer may assign the agreement.”`
    : "No model here judges statements, so ask what, who or when instead.";
  return `A quote cannot say yes or no. ${cure}`;
}
