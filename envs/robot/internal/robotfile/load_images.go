package robotfile

import (
	"slices"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
)

// Images are what the model is shown at every step.
type Images struct {
	Cameras            []*Device // of each of the settings' Images
	OffDisk, OffBroker bool
}

func (l *loader) readImages(root conf.Node) {
	const most = 4 // as many as every server takes
	var readings []string
	var cameras []*Device
	for _, d := range l.Devices {
		for _, reading := range d.Readings {
			if reading.Kind == driver.KindImage {
				readings, cameras = append(readings, d.Name+"."+reading.Name), append(cameras, d)
			}
		}
	}
	for _, entry := range counted(root.Get("images"), "images", most) {
		name, reading := l.claimObserved(entry, "an image"), written(entry).Text()
		switch at := slices.Index(readings, reading); {
		case at >= 0:
			l.Images, l.Sight.Cameras = append(l.Images, name), append(l.Sight.Cameras, cameras[at])
		case len(readings) > 0:
			entry.Value.Errorf("%q is no camera's image; %s", reading, conf.Suggest(reading, readings))
		case l.doc.Mistakes() == 0:
			entry.Value.Errorf("%q is no camera's image; add a device with `driver: camera`, and write DEVICE.image here", reading)
		}
	}
	keep := root.Get("keep_images")
	keep.Only("disk", "broker")
	isOff := func(where string) bool { return keep.Get(where).Exists() && !keep.Get(where).Flag() }
	l.Sight.OffDisk, l.Sight.OffBroker = isOff("disk"), isOff("broker")
}
