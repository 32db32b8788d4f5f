// The way to the server: a stream for what it says, and a request of its own for
// each command, so that a stop waits behind nothing.

import { absorb, route, store } from "./store.js";

const TOKEN_REFUSED = 4001;
const RETRY_MS = 1000;
/** A stream that is open and silent for this long is given up, and opened again. */
const GIVE_UP_MS = 6000;
/** A little longer than the server waits for a robot. */
const ANSWER_MS = 10_000;
/** A browser opens six connections to a host, and queues the rest. */
const MOST_WAITING = 4;

const token = () => sessionStorage.getItem("token") ?? "";

/** @param {string} given */
export function signIn(given) {
  sessionStorage.setItem("token", given.trim());
  store.needsToken = false;
}

/** @param {() => void} changed */
export function connect(changed) {
  const address = new URL("api/stream", location.href);
  address.protocol = address.protocol.replace("http", "ws");
  const socket = new WebSocket(address);
  let watchdog = setTimeout(retry, GIVE_UP_MS);

  function retry() {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    store.frameAt = -Infinity;
    changed();
    const again = () => (store.needsToken ? setTimeout(again, 100) : connect(changed));
    setTimeout(again, store.needsToken ? 0 : RETRY_MS);
  }

  socket.onopen = () => socket.send(JSON.stringify({ token: token(), focus: route().robot }));
  socket.onmessage = (event) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(retry, GIVE_UP_MS);
    /** @type {Frame} */
    const frame = JSON.parse(event.data);
    absorb(frame);
    socket.send(JSON.stringify({ sent: frame.sent, focus: route().robot, control: [...store.controlled] }));
    changed();
  };
  socket.onclose = (event) => {
    store.needsToken = event.code === TOKEN_REFUSED;
    store.trouble = store.needsToken && !token() ? "" : event.reason;
    retry();
  };
}

/** The requests that have no answer yet, oldest first. @type {Set<AbortController>} */
const waiting = new Set();

/**
 * Gives up on the oldest answer sooner than queue, so that presses on a silent
 * robot cannot hold up the stop of another. The server carries on with it.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export function request(path, options = {}) {
  const mine = new AbortController();
  for (const oldest of [...waiting.add(mine)].slice(0, -MOST_WAITING)) oldest.abort();
  setTimeout(() => mine.abort(), ANSWER_MS);
  return fetch(`api/${path}`, { ...options, headers: { Authorization: `Bearer ${token()}` }, signal: mine.signal })
    .finally(() => waiting.delete(mine));
}

/**
 * @param {string} path
 * @param {Command} command
 * @returns {Promise<Answer>}
 */
async function post(path, command) {
  try {
    return await (await request(path, { method: "POST", body: JSON.stringify(command), keepalive: true })).json();
  } catch {
    return { ok: false, error: "the dashboard's server did not answer" };
  }
}

/** @param {string} robot */
const commandsOf = (robot) => `robots/${encodeURIComponent(robot)}/command`;

/**
 * Gives a command, for the robot as the page showed it.
 * @param {Robot} robot
 * @param {Command} command
 */
export async function give(robot, command) {
  store.refusal = "";
  const answer = await post(commandsOf(robot.robot), { ...command, token: robot.token });
  if (!answer.ok) store.refusal = `${robot.robot} did not take ${command.command}: ${answer.error}`;
  return answer.ok;
}

/** The last stop that was sent to each robot, or to all. @type {Map<string | undefined, import("./store.js").StopReport>} */
const lastSent = new Map();

/**
 * Stops one robot, or with no name all of them. It is sent whatever the page
 * believes of the link.
 * @param {string} [robot]
 */
export async function stop(robot) {
  const whom = robot ?? "every robot";
  /** @type {import("./store.js").StopReport} */
  const sent = { robot, phase: "sent", text: `Stopping ${whom}. If it goes on moving, use the power switch.` };
  lastSent.set(robot, (store.stop = sent));
  const answer = await post(robot ? commandsOf(robot) : "stop", { command: "stop" });
  if (lastSent.get(robot) !== sent) return; // a later press has the last word
  const doubts = (answer.robots ?? []).filter((one) => !one.ok).map((one) => one.robot);
  if (answer.ok && (robot || answer.robots?.length)) {
    const who = robot ?? (answer.robots?.length === 1 ? answer.robots[0].robot : `All ${answer.robots?.length} robots`);
    if (store.stop === sent) store.stop = { robot, phase: "confirmed", text: `${who} confirmed the stop.` };
    return;
  }
  const why = doubts.length ? `No confirmation from ${doubts.join(", ")}.` : `${whom}: ${answer.error ?? "none was found"}.`;
  store.stop = { robot, phase: "failed", text: `Stop NOT confirmed. Use the power switch. ${why}` };
}
