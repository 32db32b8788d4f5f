"""Runs Home Assistant's core with its MQTT integration and its recorder.

`hass` itself always loads analytics and a web server, and looks for a route to the internet. This listens on nothing,
and talks only to a broker on loopback.

Usage: home.py CONFIG_DIR BROKER_PORT. It prints `ENTITY = STATE;` at each change, and takes these lines:

    press ENTITY    presses a button
    rows            prints how many states the recorder holds
    devices         prints each device's name
"""

import asyncio
import logging
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from types import MappingProxyType

from homeassistant import auth, bootstrap, config_entries, core, core_config, loader
from homeassistant.helpers import device_registry, recorder
from homeassistant.setup import async_setup_component


def say(line: str) -> None:
    print(line, flush=True)


def show_change(event: core.Event) -> None:
    if state := event.data["new_state"]:
        say(f"{state.entity_id} = {state.state};")


async def start(folder: str, port: int) -> core.HomeAssistant:
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    assert await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    await core_config.async_process_ha_core_config(hass, {})
    hass.config.components.update({"http", "file_upload"})  # MQTT wants them only for uploading certificates
    hass.bus.async_listen("state_changed", core.callback(show_change))
    recorder.async_initialize_recorder(hass)
    for domain in ("homeassistant", "recorder", "mqtt"):
        assert await async_setup_component(hass, domain, {"recorder": {"commit_interval": 0}}), domain
    if not hass.config_entries.async_entries("mqtt"):
        entry = config_entries.ConfigEntry(
            domain="mqtt",
            title="broker",
            data={"broker": "127.0.0.1", "port": port, "username": "homeassistant", "protocol": "5"},
            options={},
            source="user",
            version=2,
            minor_version=1,
            unique_id=None,
            discovery_keys=MappingProxyType({}),
            subentries_data=None,
        )
        await hass.config_entries.async_add(entry)
        assert entry.state is config_entries.ConfigEntryState.LOADED
    await hass.async_start()
    return hass


def count_rows(database: str) -> int:
    with closing(sqlite3.connect(database)) as connection:
        return int(connection.execute("SELECT count(*) FROM states").fetchone()[0])


async def main() -> None:
    logging.basicConfig(level=logging.WARNING)
    hass = await start(sys.argv[1], int(sys.argv[2]))
    while line := await asyncio.to_thread(sys.stdin.readline):
        match line.split():
            case ["press", entity]:
                await hass.services.async_call("button", "press", {"entity_id": entity}, blocking=True)
            case ["rows"]:
                await recorder.get_instance(hass).async_block_till_done()
                say(f"rows {await asyncio.to_thread(count_rows, hass.config.path('home-assistant_v2.db'))}")
            case ["devices"]:
                say(f"devices {sorted(device.name for device in device_registry.async_get(hass).devices)}")
            case _:
                break
    await hass.async_stop()


asyncio.run(main())
