package app

import (
	"errors"
	"strings"

	"s1edge/runtime/broker"
	"s1edge/runtime/loop"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/trace"
	"s1edge/runtime/uplink"
)

// publishImages puts the frames on the supervisors' broker, if they are to go there.
func (a *App) publishImages() error {
	sight, file := a.env.Describe().Sight, a.target.Settings()
	switch {
	case sight == nil:
		return nil
	case sight.OffBroker && a.model.remote != nil && broker.IsURL(file.Model.URL):
		return errors.New("keep_images keeps the frames off the broker, but the model is asked through one; give the model an HTTP URL, or remove `broker: false`")
	case sight.OffBroker || file.Broker.URL == "":
		return nil
	}
	end, err := uplink.PublishImages(file.Broker, a.supervisor)
	if err == nil {
		a.closeNetwork = append(a.closeNetwork, end)
	}
	return err
}

// keepImages has a run store its frames, if it may, and say where they go, since they may show people.
func (a *App) keepImages(config *loop.Config, traceFile *trace.File) {
	sight := a.env.Describe().Sight
	if sight == nil || config.Hand != nil {
		return
	}
	sent := "sent to " + config.Model.Name()
	if rules.StandsIn(config.Model.Name()) {
		sent = "sent to no model, since the rules cannot see"
	}
	if !sight.OffDisk {
		config.Images, sent = traceFile, sent+"; stored beside the trace"
	}
	if !sight.OffBroker && a.target.Settings().Broker.URL != "" {
		sent += "; published on the supervisors' broker"
	}
	if a.options.Dashboard.Listen != "" {
		sent += "; shown on the dashboard"
	}
	config.Notes = append(config.Notes, "the frames of "+strings.Join(sight.Names, ", ")+" are "+sent)
}
