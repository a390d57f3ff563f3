// Keeps a page current. Nothing is fetched for a hidden tab: the server would
// log reads that nobody saw, and a browser has few connections to a host.

import { request } from "./api.js";
import { h, patch } from "./dom.js";

const firstPause = 1000;
const longestPause = 15_000;

/**
 * Follows the stream of results until signal aborts, and returns an element
 * that says whether it is connected. The stream replays nothing, so catchUp is
 * called whenever results may have been missed, which includes the start.
 */
export function follow({ query, signal, catchUp, onResult }) {
  const status = h("span", { role: "status" });
  const say = (state, text) => patch(status, h("span", { class: `connection ${state}` }, text));
  let pause = firstPause;

  async function listen(open) {
    const late = setTimeout(catchUp, firstPause); // a proxy may hold the stream back
    try {
      for await (const { name, data } of events(await request("stream", { query, signal: open }))) {
        if (name === "ready") {
          clearTimeout(late);
          pause = firstPause;
          say("on", "Live");
          catchUp();
        } else if (name !== "end") {
          onResult(data);
        }
      }
    } catch {
      // The loop connects again, and catchUp shows the cause if it lasts.
    }
  }

  (async () => {
    while (await visible(signal)) {
      await listen(AbortSignal.any([signal, hidden(signal)]));
      if (document.hidden) continue;
      say("off", "Reconnecting");
      await sleep(pause);
      pause = Math.min(2 * pause, longestPause);
    }
  })();
  return status;
}

/** Calls work now, and again after each pause, until signal aborts. */
export async function poll(work, pause, signal) {
  while (await visible(signal)) {
    await work();
    await sleep(pause);
  }
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Waits until the tab is in view, and reports whether signal still allows work. */
async function visible(signal) {
  if (document.hidden) await new Promise((resolve) => onVisibilityChange(resolve, signal));
  return !signal.aborted;
}

function hidden(signal) {
  const controller = new AbortController();
  onVisibilityChange(() => controller.abort(), signal);
  return controller.signal;
}

const onVisibilityChange = (listener, signal) =>
  document.addEventListener("visibilitychange", listener, { once: true, signal });

/** Yields the server-sent events of a response. EventSource cannot send a token. */
async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const [, name, data] = block.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      if (name) yield { name, data: JSON.parse(data) };
    }
  }
}
