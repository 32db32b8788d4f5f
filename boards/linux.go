package boards

func jetsons() []Board { return nil }

// Detect returns the board that this is.
func Detect() Board { return Host() }

// Linux returns this computer's own pins and buses.
func Linux(Board) Hardware { return nil }
