// The way to the server: a stream for what it says, and a request of its own for
// each command. A stop goes both ways, so that it waits behind nothing.

import { isolate } from "./format.js";
import { absorb, route, store } from "./store.js";

const TOKEN_REFUSED = 4001;
const RETRY_MS = 1000;
/** A stream that is open and silent for this long is given up, and opened again. */
const GIVE_UP_MS = 6000;
/** A little longer than the server waits for a robot. */
const ANSWER_MS = 10_000;
/** A browser opens six connections to a host, and queues the rest. */
const MOST_WAITING = 4;
/** So that an echo stays well inside the server's limit. */
const MOST_MISSING = 100;

/** @type {WebSocket | undefined} */
let stream;

/** Sends on the stream, if that is open. @param {{stop: string, press: string}} message */
export function sendNow(message) {
  if (stream?.readyState === WebSocket.OPEN) stream.send(JSON.stringify(message));
}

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
  const socket = (stream = new WebSocket(address));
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
    const missing = [...store.missing].slice(0, MOST_MISSING);
    socket.send(JSON.stringify({ sent: frame.sent, focus: route().robot, page: store.page, control: [...store.controlled], missing }));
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
  return authorized(path, { ...options, signal: mine.signal }).finally(() => waiting.delete(mine));
}

/** @param {string} path @param {RequestInit} options */
export const authorized = (path, options) => fetch(`api/${path}`, { ...options, headers: { Authorization: `Bearer ${token()}` } });

/**
 * @param {string} path
 * @param {Command} [command]
 * @returns {Promise<Answer>}
 */
export async function post(path, command) {
  try {
    return await (await request(path, { method: "POST", body: JSON.stringify(command), keepalive: true })).json();
  } catch {
    return { ok: false, error: "the dashboard's server did not answer" };
  }
}

/** @param {string} robot */
export const commandsOf = (robot) => `robots/${encodeURIComponent(robot)}/command`;

/** The last command, unless it was refused. */
let last = { text: "", token: "", answered: false };

/**
 * Gives a command, for the robot as the page showed it. A second press is the
 * same wish, until the page has caught up with the first.
 * @param {Robot} robot
 * @param {Command} command
 */
export async function give(robot, command) {
  const mine = { text: JSON.stringify([robot.robot, command]), token: robot.token, answered: false };
  if (mine.text === last.text && (!last.answered || mine.token === last.token)) return last.answered;
  last = mine;
  store.refusal = "";
  const answer = await post(commandsOf(robot.robot), { ...command, token: robot.token });
  mine.answered = true;
  if (answer.ok) return true;
  mine.text = "";
  const wantsControl = robot.heartbeat_ms && !store.controlled.has(robot.robot) && answer.error?.includes("heartbeat");
  store.refusal = `${isolate(robot.robot)} did not take ${command.command}: ${answer.error}${wantsControl ? ". Press Take control first." : ""}`;
  return false;
}

/** Has the server forget a robot that cannot be heard. @param {Robot} robot */
export async function dismiss(robot) {
  const answer = await post(`robots/${encodeURIComponent(robot.robot)}/dismiss`);
  if (answer.ok) location.hash = "#/";
  else store.refusal = `${isolate(robot.robot)} was not dismissed: ${answer.error}`;
}
