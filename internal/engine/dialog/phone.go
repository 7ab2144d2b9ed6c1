package dialog

import (
	"errors"
	"regexp"

	"github.com/nyaruka/phonenumbers"

	"github.com/offstage/offstage/internal/lang"
)

// dialled leaves out letters, which the library would read as keys or as an extension.
var dialled = regexp.MustCompile(`^[\s(]*\+?[\d\s().\-/]+$`)

// phone writes a number as E.164. It goes by a number's length and not by which ranges are in
// use, since those change with each release of the library and a session must replay on the next.
func (s setting) phone(text string) (lang.Value, error) {
	number, err := phonenumbers.Parse(text, s.region())
	if errors.Is(err, phonenumbers.ErrInvalidCountryCode) {
		return nil, errors.New("it needs its country code")
	}
	if err != nil || !dialled.MatchString(text) || phonenumbers.IsPossibleNumberWithReason(number) != phonenumbers.IS_POSSIBLE {
		return nil, errors.New("it must be a whole phone number, with its area code")
	}
	return phonenumbers.Format(number, phonenumbers.E164), nil
}

// region is where a number with no country code is taken to be. It is empty if nothing says.
func (s setting) region() string {
	for _, own := range s.numbers {
		if number, err := phonenumbers.Parse(own, ""); err == nil {
			return phonenumbers.GetRegionCodeForCountryCode(int(number.GetCountryCode()))
		}
	}
	return s.locale.Region
}
