# Library functions that give the same output for the same input, though they
# use pools, caches or reflection inside.
decls:
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false
  (*encoding/json.Encoder).Encode: false
  crypto/hpke.Open: false
  # Only to builders and hashes.
  fmt.Fprintf: false
  (*github.com/klauspost/compress/zstd.Encoder).EncodeAll: false
  (*github.com/klauspost/compress/zstd.Decoder).DecodeAll: false
  # It runs only the skeletons that internal/lang writes, which loop over no map.
  (*github.com/flosch/pongo2/v6.Template).ExecuteWriterUnbuffered: false
  github.com/nyaruka/phonenumbers.Parse: false
  github.com/nyaruka/phonenumbers.Format: false
  github.com/nyaruka/phonenumbers.IsPossibleNumberWithReason: false
  net/mail.ParseAddress: false
  mime.ParseMediaType: false
  golang.org/x/text/language.Parse: false
