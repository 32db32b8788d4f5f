package main

import (
	"errors"
	"os"

	"s1edge/runtime/broker"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/model/mqttmodel"
	"s1edge/runtime/model/rules"
)

// connectModel leaves the cell with no model if the task's rules are to be
// used. Only a simulation falls back to them.
func (c *cell) connectModel() error {
	wanted := c.file.Model
	if wanted.Name == rules.Name {
		return nil
	}
	if broker.IsURL(wanted.URL) {
		client, err := mqttmodel.New(c.file.Broker.For(wanted.URL), c.file.Name, wanted.Name)
		if err == nil {
			c.model, c.closers = client, append(c.closers, client.Close)
		}
		return err
	}
	client, err := httpmodel.New(wanted, os.Getenv)
	if err == nil {
		c.model = client
	} else if errors.Is(err, httpmodel.ErrNotConfigured) && c.plant.simulated() && c.modelName == "" {
		return nil
	}
	return err
}
