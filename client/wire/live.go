package wire

// LiveType says which fields of a LiveIn or a LiveOut are set.
type LiveType string

// What a voice loop sends over a live connection, each with its fields.
const (
	LiveStart      LiveType = "start"      // Start, Resend, Playing
	LiveTranscript LiveType = "transcript" // Text, Stable, Language, Final, and if so ID
	LiveKeypad     LiveType = "keypad"     // ID, Digits
	LiveSpeaking   LiveType = "speaking"   // Speaking
	LiveInterrupt  LiveType = "interrupt"
	LivePlayed     LiveType = "played"  // ID, Mark, Text, Cut
	LiveSilence    LiveType = "silence" // ID
	LiveHangup     LiveType = "hangup"  // ID
)

// What it is sent.
const (
	LiveReady  LiveType = "ready"
	LiveAck    LiveType = "ack"    // ID
	LiveWords  LiveType = "words"  // Reply, To, Mark, Text
	LiveFlush  LiveType = "flush"  // Reply
	LiveDone   LiveType = "done"   // Reply, To, Mark
	LiveStop   LiveType = "stop"   // Reply
	LiveAction LiveType = "action" // Action
	// LiveError has Err, and the ID of the message that caused it, if one did.
	LiveError LiveType = "error"
)

// MaxLiveIDBytes bounds a LiveIn's ID.
const MaxLiveIDBytes = 200

// LiveIn is a message from a voice loop.
type LiveIn struct {
	Type LiveType `json:"type"`
	ID   string   `json:"id,omitempty"`

	Start
	// Resend holds an earlier connection's messages that have no ack. Playing means
	// that a reply of that connection's has yet to be reported as played.
	Resend  []LiveIn `json:"resend,omitempty"`
	Playing bool     `json:"playing,omitempty"`

	Text     string `json:"text,omitempty"`
	Final    bool   `json:"final,omitempty"`
	Stable   bool   `json:"stable,omitempty"`
	Language string `json:"language,omitempty"`
	Digits   string `json:"digits,omitempty"`
	Mark     string `json:"mark,omitempty"`
	Speaking bool   `json:"speaking,omitempty"`
	Cut      bool   `json:"cut,omitempty"`
}

// LiveOut is a message to a voice loop.
type LiveOut struct {
	Type  LiveType `json:"type"`
	ID    string   `json:"id,omitempty"`
	Reply string   `json:"reply,omitempty"`
	// To is the ID of the message that the reply answers, if it answers one.
	To string `json:"to,omitempty"`
	// Mark says how far the reply has got. A played message returns it.
	Mark   string  `json:"mark,omitempty"`
	Text   string  `json:"text,omitempty"`
	Action *Action `json:"action,omitempty"`
	Err    error   `json:"-"`
}
