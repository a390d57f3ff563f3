// The evidence behind a score, in the terms of subjective logic.

import { sum } from "../words.js";

/** Adds up what an agent's three sources count for. */
export function counted({ sources }) {
  const all = Object.values(sources);
  return { good: sum(all.map((source) => source.counted_good)), bad: sum(all.map((source) => source.counted_bad)) };
}

/** Returns the opinion that the evidence and the starting point give. */
export function opinion(agent) {
  const { good, bad } = counted(agent);
  const total = good + bad + agent.prior.weight;
  return { belief: good / total, disbelief: bad / total, uncertainty: agent.prior.weight / total };
}
