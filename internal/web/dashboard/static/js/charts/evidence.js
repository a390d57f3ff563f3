// The evidence behind a score, in the terms of subjective logic.

import { sum } from "../words.js";

/** How many experiences the base rate weighs as. It is a constant of the model, and no setting. */
export const priorWeight = 2;

/** Adds up what an agent's three sources count for. */
export function counted({ sources }) {
  const all = Object.values(sources);
  return { good: sum(all.map((source) => source.counted_good)), bad: sum(all.map((source) => source.counted_bad)) };
}

/** Returns the opinion whose expectation is the agent's score (Eq. 12). */
export function opinion(agent) {
  const { good, bad } = counted(agent);
  const total = good + bad + priorWeight;
  return { belief: good / total, disbelief: bad / total, uncertainty: priorWeight / total };
}
