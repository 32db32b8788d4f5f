// What the server sends. docs/mqtt.md and docs/running.md describe the fields.

type Value = string | number | boolean | null | Value[] | { [key: string]: Value };
type Fields = Record<string, Value>;
type RobotState = "idle" | "running" | "paused" | "waiting" | "stopped" | "offline";

interface Param {
  name: string;
  options?: { value: Value; meaning?: string }[];
  optional?: boolean;
  default?: Value;
}

interface Offer {
  name: string;
  description: string;
  risk: string;
  params?: Param[];
}

interface Call {
  action: string;
  params: Fields | null;
}

interface FrameName {
  name: string;
  sha256: string;
}

interface Handoff {
  images?: FrameName[];
  reason: string;
  detail: string;
  step: number;
  pick: Call;
  odds: { action: string; p: number }[] | null;
  judgments?: { of: string; p: number }[] | null;
  facts: Fields | null;
  offers: Offer[] | null;
}

interface Robot {
  robot: string;
  instance: string;
  live: boolean;
  simulated: boolean;
  serving: boolean;
  state: RobotState;
  reason: string;
  detail?: string;
  aborted?: boolean;
  unconfirmed?: boolean;
  stopping?: boolean;
  stop_error?: string;
  devices?: { name: string; connected: boolean; stopped: boolean; kept?: boolean; why?: string }[] | null;
  auto?: boolean;
  retry_in_ms?: number;
  triggers?: { name: string; task: string; rule: string; next?: string; last?: string; skipped?: string }[];
  token: string;
  run?: string;
  goal: string;
  step: number;
  pausing?: boolean;
  handoff?: Handoff;
  tasks: string[] | null;
  goals: Record<string, string> | null;
  task_params?: Record<string, Param[]>;
  memory: Fields | null;
  memory_values?: Record<string, Value[]> | null;
  memory_unsure?: string;
  start_poses?: Record<string, string[]>;
  heartbeat_ms?: number;
  supervisors?: string[];
  warning?: string;
}

interface Gauge {
  name: string;
  value: Value;
  unit?: string;
  age_ms: number;
  max_age_ms?: number;
  why?: string;
}

interface Readings {
  readings: Gauge[] | null;
  facts: Gauge[] | null;
  interlocks: Gauge[] | null;
  fault?: string;
  tables?: Table[];
}

interface Table {
  arm: string;
  workspace: Box;
  keep_out?: Box[];
  objects?: string[];
}

interface Box {
  name?: string;
  x: [number, number];
  y: [number, number];
  z: [number, number];
}

type Objects = Record<string, { x: number; y: number; z?: number; yaw?: number } | null>;

interface HeaderRecord {
  type: "header";
  /** Absent, with the model, where the header was not heard and a status stands in. */
  time?: string;
  run: string;
  goal: string;
  model: string;
  simulated: boolean;
  notes?: string[];
}

interface DecisionRecord extends Call {
  type: "decision";
  /** Added by the page, from the header. */
  run?: string;
  images?: FrameName[];
  step: number;
  state: { observation: Fields | null };
  answers: Record<string, { probabilities?: Record<string, number> }> | null;
  judgments: { of: string; p: number }[] | null;
  withheld: { action: string; param?: string; value?: Value; why: string }[] | null;
  risk: string;
  weakest: number;
  threshold: number;
  verdict: "run" | "refused" | "finish" | "escalate";
  why?: string;
  by?: string;
  latency_ms: number;
}

interface ResultRecord {
  type: "result";
  step: number;
  ok: boolean;
  text: string;
  duration_ms: number;
}

interface StopRecord {
  type: "stop";
  cause: string;
  confirmed: boolean;
  devices: { device: string; outcome: string; latency_ms: number; error?: string }[];
}

interface EndRecord {
  type: "end";
  status: string;
  reason: string;
  detail: string;
  aborted?: boolean;
  steps: number;
}

type TraceRecord =
  | HeaderRecord
  | DecisionRecord
  | ResultRecord
  | StopRecord
  | EndRecord
  | { type: "gap" }
  | { type: "waiting"; for: string }
  | { type: "unanswered"; step: number; error: string }
  | { type: "resumed"; after: string };

interface Hello {
  local?: string;
  runs: boolean;
  view_only: boolean;
}

interface Frame {
  sent: number;
  hello?: Hello;
  broker?: string;
  warning?: string;
  robots?: Robot[];
  gone?: string[];
  focus?: string;
  anew?: boolean;
  records?: TraceRecord[];
  readings?: Readings;
  age_ms?: number;
}

interface Command {
  command: "stop" | "reset" | "start" | "pause" | "resume" | "choose" | "abort" | "remember" | "auto";
  on?: boolean;
  token?: string;
  task?: string;
  goal?: string;
  action?: string;
  params?: Fields;
  memory?: Fields;
}

interface Answer {
  robot?: string;
  ok: boolean;
  error?: string;
  robots?: Answer[] | null;
}

interface RunSummary {
  id: string;
  time: string;
  goal: string;
  simulated: boolean;
  end?: EndRecord;
}
