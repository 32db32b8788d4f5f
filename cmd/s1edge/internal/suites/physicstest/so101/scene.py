"""Builds the MuJoCo model: the makers' arm, jaws that can hold a block, a table and what lies on it."""

import math
import xml.etree.ElementTree as ET
from typing import TypedDict

import mujoco

TABLE = -2.4  # mm: the underside of the arm's base
BLOCK_GRAMS = 15
COLOURS = {"red": "0.8 0.1 0.1 1", "blue": "0.1 0.2 0.8 1"}

# A mesh collides as its convex hull, which would fill the mouth, so the jaws are boxes that follow
# the real ones: (x from, x to, half width, z from, z to), in mm in the gripper's frame with the joint at 0.
Jaw = list[tuple[float, float, float, float, float]]
FIXED_JAW: Jaw = [(-14, -7.9, 4.5, -104.4, -94.4), (-18, -9.9, 6.5, -94.4, -84.4), (-24, -11.6, 8, -84.4, -64.4)]
MOVING_JAW: Jaw = [(7.9, 15, 4.5, -105.4, -95.4), (9.9, 20, 6.5, -95.4, -85.4), (11.9, 25, 8, -85.4, -40)]
JAW_HINGE = (20.2, 18.8, -23.4)  # its frame is the gripper's, turned 90° about x


class Box(TypedDict):
    """Something that stands on the table, in mm and degrees in the base's frame."""

    x: float
    y: float
    yaw: float
    width: float
    height: float
    fixed: bool


def metres(*millimetres: float) -> str:
    return " ".join(str(value / 1000) for value in millimetres)


def body(root: ET.Element, name: str) -> ET.Element:
    return next(found for found in root.iter("body") if found.get("name") == name)


def build(path: str, boxes: dict[str, Box], *, sagging: bool) -> mujoco.MjModel:
    root = ET.parse(path).getroot()
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag != "mesh" and "mesh" not in child.attrib]
    ET.SubElement(root, "option", timestep="0.002", integrator="implicitfast", cone="elliptic", impratio="10")
    if sagging:  # the shoulder then rests 1° low, near what owners report
        for actuator in root.iterfind("actuator/position"):
            actuator.attrib.update(kp="30", kv="0")
    add_jaws(root)
    world = ET.SubElement(root, "worldbody")
    add_geom(world, type="plane", pos=metres(0, 0, TABLE), size="1 1 1")
    # A webcam 60 cm up, which looks back at the arm's reach by 8° and is 5° askew.
    ET.SubElement(world, "camera", name="webcam", pos=metres(270, 10, 600), euler="0 0.14 -1.48", fovy="45")
    ET.SubElement(world, "light", pos="0.5 0.4 1", dir="-0.3 -0.4 -1", diffuse="0.4 0.4 0.4", castshadow="false")
    for name, box in boxes.items():
        add_box(world, name, box)
    return mujoco.MjModel.from_xml_string(ET.tostring(root, encoding="unicode"))


def add_geom(parent: ET.Element, **shape: str) -> None:
    ET.SubElement(parent, "geom", {"friction": "1", "condim": "4", "solref": "0.005 1", **shape})


def add_jaws(root: ET.Element) -> None:
    fixed, moving = body(root, "gripper"), body(root, "moving_jaw_so101_v1")
    for x0, x1, half_width, z0, z1 in FIXED_JAW:
        centre = metres((x0 + x1) / 2, 0, (z0 + z1) / 2)
        add_geom(fixed, type="box", pos=centre, size=metres((x1 - x0) / 2, half_width, (z1 - z0) / 2))
    for x0, x1, half_width, z0, z1 in MOVING_JAW:
        centre = metres((x0 + x1) / 2 - JAW_HINGE[0], (z0 + z1) / 2 - JAW_HINGE[2], JAW_HINGE[1])
        add_geom(moving, type="box", pos=centre, size=metres((x1 - x0) / 2, (z1 - z0) / 2, half_width))


def add_box(world: ET.Element, name: str, box: Box) -> None:
    centre = metres(box["x"], box["y"], TABLE + box["height"] / 2)
    placed = ET.SubElement(world, "body", name=name, pos=centre, euler=f"0 0 {math.radians(box['yaw'])}")
    if not box["fixed"]:
        ET.SubElement(placed, "freejoint")
    size = metres(box["width"] / 2, box["width"] / 2, box["height"] / 2)
    add_geom(placed, type="box", size=size, mass=str(BLOCK_GRAMS / 1000), rgba=COLOURS.get(name, "0.5 0.5 0.5 1"))
