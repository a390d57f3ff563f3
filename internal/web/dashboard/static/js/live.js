// Keeps a page current. Nothing is fetched for a hidden tab: the server would
// log reads that nobody saw, and a browser has few connections to a host.

import { request } from "./api.js";
import { h, patch } from "./dom.js";

const firstPause = 1000;
const longestPause = 15_000;
const pollPause = 2000;
const longestSilence = 15_000; // the server writes to a stream every two seconds
const longestLoad = 5000;

/** Returns an element that says whether a page is current, and a function that sets it. */
function indicator() {
  const status = h("span", { role: "status" });
  return [status, (live) => patch(status, h("span", { class: `connection ${live ? "on" : "off"}` }, live ? "Live" : "Reconnecting"))];
}

/**
 * Follows the stream until signal aborts, and returns an element that says whether
 * it is connected. Each event goes to the function of its name in on. The stream
 * replays nothing, so catchUp is called whenever events may have been missed,
 * which includes the start.
 */
export function follow({ query, signal, catchUp, on }) {
  const [status, setLive] = indicator();
  let pause = firstPause;

  async function listen(open) {
    const late = setTimeout(catchUp, firstPause); // a proxy may hold the stream back
    try {
      for await (const { name, data } of events(await request("stream", { query, signal: open }))) {
        if (name === "ready") {
          clearTimeout(late);
          pause = firstPause;
          setLive(true);
          catchUp();
        }
        on[name]?.(data);
      }
    } catch {
      // The loop connects again, and catchUp shows the cause if it lasts.
    }
  }

  (async () => {
    while (await visible(signal)) {
      await listen(AbortSignal.any([signal, hidden(signal)]));
      setLive(false);
      if (document.hidden) continue;
      await sleep(pause);
      pause = Math.min(2 * pause, longestPause);
    }
  })();
  return status;
}

/**
 * Loads a panel again and again, and returns an element that says whether that works.
 * It is for data about no patient, whose loads are not logged. Such data moves
 * without a result in the stream, as a score does with the base rate.
 */
export function keepLoading(panel, signal) {
  const [status, setLive] = indicator();
  poll(async () => {
    const slow = setTimeout(setLive, longestLoad, false);
    await panel.refresh();
    clearTimeout(slow);
    setLive(!panel.failed);
  }, signal);
  return status;
}

/** Calls work now, and again after each pause, until signal aborts. */
export async function poll(work, signal, pause = pollPause) {
  while (await visible(signal)) {
    await work();
    await sleep(pause);
  }
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Waits until the tab is in view, and reports whether signal still allows work. */
export async function visible(signal) {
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

/** Yields the server-sent events of a response, until it ends or falls silent. EventSource cannot send a token. */
async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  async function read() {
    const dead = setTimeout(() => reader.cancel(), longestSilence);
    return reader.read().finally(() => clearTimeout(dead));
  }
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await read()) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const [, name, data] = block.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      if (name) yield { name, data: JSON.parse(data) };
    }
  }
}
