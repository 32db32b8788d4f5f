package loop

import (
	"time"

	"s1edge/runtime/model"
)

// keepPeriod lets a model go unasked for two minutes at most. Ollama unloads one after five.
const keepPeriod = time.Minute

// loadModel returns when the model is ready for a decision. Nothing is live meanwhile.
func (r *Run) loadModel() error {
	return r.prepareModel(r.sayWaiting)
}

func (r *Run) prepareModel(waiting func(what string)) error {
	r.modelUsed.Store(true)
	return model.Prepare(r.latch.Armed(), r.config.Model, r.config.Limits.Deadline, r.config.Limits.LoadTime, waiting)
}

// keepModelLoaded lasts as long as the run. After a long action, or one that a
// person took long to choose, the next decision has no time for a load.
func (r *Run) keepModelLoaded() {
	if _, unloads := r.config.Model.(model.Loader); !unloads {
		return
	}
	for ticks := time.Tick(keepPeriod); ; {
		select {
		case <-ticks:
			if !r.modelUsed.Swap(false) {
				_ = r.prepareModel(func(string) {}) // if it fails, so will the next decision
			}
		case <-r.latch.Armed().Done():
			return
		}
	}
}
