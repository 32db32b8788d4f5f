// Where an SO-101's joints are, from their angles. The dimensions are those of
// TheRobotStudio's model of it, in metres and radians.

/** @typedef {[number, number, number]} Vector */
/** @typedef {{origin: Vector, axes: [Vector, Vector, Vector]}} Pose */

const { PI } = Math;

/** Each joint's offset, and its roll, pitch and yaw, from the joint before. @type {[string, Vector, Vector][]} */
const chain = [
  ["shoulder_pan", [0.0388353, 0, 0.0624], [PI, 0, -PI]],
  ["shoulder_lift", [-0.0303992, -0.0182778, -0.0542], [-PI / 2, -PI / 2, 0]],
  ["elbow_flex", [-0.11257, -0.028, 0], [0, 0, PI / 2]],
  ["wrist_flex", [-0.1349, 0.0052, 0], [0, 0, -PI / 2]],
  ["wrist_roll", [0, -0.0611, 0.0181], [PI / 2, 0.0486795, PI]],
  ["tool", [-0.0079, -0.000218121, -0.0981274], [0, PI, 0]],
];

export const jointNames = chain.slice(0, -1).map(([name]) => name);

/** @param {Vector} a @param {number} s @param {Vector} b @param {number} t @returns {Vector} */
const mix = (a, s, b, t) => [a[0] * s + b[0] * t, a[1] * s + b[1] * t, a[2] * s + b[2] * t];

/** Turns a pose about one of its own axes. @param {Pose} pose @param {number} axis @param {number} angle */
function turn({ axes }, axis, angle) {
  const [i, j] = [(axis + 1) % 3, (axis + 2) % 3];
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  [axes[i], axes[j]] = [mix(axes[i], cos, axes[j], sin), mix(axes[i], -sin, axes[j], cos)];
}

/**
 * Returns each joint's place, and last the tool point's.
 * @param {number[]} degrees in the order of jointNames
 */
export function places(degrees) {
  /** @type {Pose} */
  const pose = { origin: [0, 0, 0], axes: [[1, 0, 0], [0, 1, 0], [0, 0, 1]] };
  return chain.map(([, offset, [roll, pitch, yaw]], joint) => {
    offset.forEach((distance, axis) => (pose.origin = mix(pose.origin, 1, pose.axes[axis], distance)));
    turn(pose, 2, yaw);
    turn(pose, 1, pitch);
    turn(pose, 0, roll);
    turn(pose, 2, ((degrees[joint] ?? 0) * PI) / 180);
    return pose.origin;
  });
}
