package secret_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
)

// spellings gives a snake_case name in each case that APIs use.
func spellings(name string) []string {
	parts := strings.Split(name, "_")
	camel := parts[0]
	for _, part := range parts[1:] {
		camel += strings.ToUpper(part[:1]) + part[1:]
	}
	return []string{name, strings.ToUpper(name), strings.Join(parts, "-"), camel, strings.ToUpper(camel[:1]) + camel[1:]}
}

func TestNames(t *testing.T) {
	for want, names := range map[secret.Kind]string{
		secret.Personal: `pin card_pin atm_pin_code new_pin otp one_time_code passcode verification_code security_code security_answer auth_code
			cvv cvv2 cvc card_cvc credit_card credit_card_number debit_card card_number cardnumber credit_card_no cc_number card_expiry pan payment_token
			iban payee_iban bank_account bank_account_number account_number routing_number sort_code
			ssn customer_ssn social_security_number national_id national_insurance_number tax_id aadhaar_number pan_number passport passport_number
			drivers_license dob patient_dob date_of_birth birth_date birthdate birthday mothers_maiden_name mrn`,
		secret.Credential: `token access_token refresh_token id_token session_token token_for_user api_key apikey client_secret secret_key stripe_secret_live
			password new_password passwd pwd passphrase authorization bearer jwt cookie set_cookie signature private_key credentials`,
		secret.Plain: `pin_code pincode delivery_pin_code postal_pin map_pin spin shipping opinion pin_attempts pin_verified has_pin otp_sent
			token_number token_no queue_token page_token next_page_token next_token continuation_token sync_token token_amount token_count token_type
			token_expires_at token_expires_in max_tokens tokenizer author authority auth_method auth_status password_required
			signature_dish cookie_flavor secret_santa frying_pan pan_size cc card card_no library_card_number card_type card_brand card_last4 credit_card_type
			credit_card_last_four card_holder_name credit_card_limit ssn_last4 account_type birthday_cake adobe name email amount date code key`,
		secret.Public: `order_number order_id tracking_number invoice_no booking_ref imei phone phone_number timestamp customer_id`,
	} {
		for name := range strings.FieldsSeq(names) {
			for _, spelled := range spellings(name) {
				assert.Equal(t, want, secret.Default.Field(spelled), spelled)
			}
		}
	}
}

func TestAPlaybookOverrulesTheGuess(t *testing.T) {
	rules := secret.Default
	rules.Secrets, rules.NotSecrets = []string{"member_code", "pin_code"}, []string{"signature"}
	rules.Slots = map[string]bool{"code": true, "token": false}
	for name, want := range map[string]bool{"memberCode": true, "PIN-CODE": true, "signature": false, "request_signature": true, "code": false, "token": true} {
		assert.Equal(t, want, rules.Field(name).Secret(), "the field %s", name)
	}
	for name, want := range map[string]bool{"code": true, "pet:code": true, "token": false, "member_code": true, "pet:pan": true} {
		assert.Equal(t, want, rules.Slot(name).Secret(), "the slot %s", name)
	}
}

func TestTheFirstReleasesRulesStand(t *testing.T) {
	old := secret.NewSet().Under(secret.Rules{})
	value := parse(t, `{"pin_code": "560001", "ssn": "078-05-1120", "note": "4111 1111 1111 1111"}`)
	old.Hear(value)
	require.Equal(t, `{"pin_code":"***","ssn":"078-05-1120","note":"4111 1111 1111 1111"}`, string(lang.AppendJSON(nil, old.Value(value))))
}

func parse(t *testing.T, text string) lang.Value {
	value, err := lang.ParseJSON([]byte(text))
	require.NoError(t, err)
	return value
}

// requireMasks checks texts in which what must be masked is written in «».
func requireMasks(t *testing.T, mask func(string) string, texts ...string) {
	t.Helper()
	for _, marked := range texts {
		want := ""
		for i, part := range strings.Split(strings.ReplaceAll(marked, "»", "«"), "«") {
			want += []string{part, secret.Mask}[i%2]
		}
		assert.Equal(t, want, mask(strings.NewReplacer("«", "", "»", "").Replace(marked)))
	}
}

func TestCardNumbers(t *testing.T) {
	requireMasks(t, secret.NewSet().Text,
		"«4111111111111111»", "It is «4111 1111 1111 1111».", "«4000-0566-5566-5556», thanks", "«4111.1111.1111.1111»", "«4111, 1111, 1111, 1111»",
		"«4111 – 1111 – 1111 – 1111»", "«4111\u00a01111\u00a01111\u00a01111»", "«4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1»", "«41 11 11 11 11 11 11 11»", "«411 111 111 111 1111»",
		"«3782 822463 10005»", "«5555555555554444»", "«2223003122003222»", "«6011 1111 1111 1117»", "«3056 930902 5904»", "«3566002020360505»", "«6200000000000005»",
		"my card is «4222222222222»", "«४१११ ११११ ११११ ११११»", "カードは«４１１１１１１１１１１１１１１１»です",
		"«4111 1111 1111 1111» 12 28 123", "«4111111111111111» 12/28", "«4111111111111111», «5555555555554444»", "press 1 «4111 1111 1111 1111»",
		"«four one one one one one one one one one one one one one one one»",
		"Sure, «Four two four two, four two four two, uh, four two four two, four two four two», expiring in May",
		"«forty-two forty-two 4242 forty two forty two 42 42»", "«four triple oh, zero five double six, double five double six, triple five six»",
		"«four thousand, 0566, 5566, 5556»", "«cuatro dos cuatro dos cuatro dos cuatro dos cuatro dos cuatro dos cuatro dos cuatro dos»",
		"«four two four two four two four two four two four two four two four two» one two three",
		"pay the order with «4111 1111 1111 1111»", "for that order, card «4111111111111111»", "order 12, «4111111111111111»",
		"http://shop.test/pay?n=«4111111111111111»&x=1",

		"4111 1111 1111 1112", "order 4111111111111111", "Your tracking number is 4111 1111 1111 1111.", "ORD-4111111111111111", "A4111111111111111",
		"1700000000004", "1700000000000001", "20270104144423", "2027-01-04 14:44:23", "2027-01-04T14:44:21.123456Z", "0.4111111111111111",
		"+49 151 1234 5678 905", "+4915112345674", "415 555 0100, 415 555 0104", "4006381333932", "490154203237518", "403-1234567-1234567",
		"0000 0000 0000 0000", "41111111-1111-4111-a111-411111111111", "9400111899223197428490", "one or two of the three, at four",
	)
}

func TestACallersSecretIsFoundHoweverItIsSaid(t *testing.T) {
	for value, texts := range map[string][]string{
		"4821": {
			"«4821»", "«4821»#", "it's «4 8 2 1».", "«four eight two one»", "«Four, eight, um, two, one», I think", "«forty-eight twenty-one»", "«48 21»",
			"«four thousand eight hundred and twenty one»", "«चार आठ दो एक»", "48210", "14821", "four eight two", "table for four",
		},
		"0077": {"«double oh double seven»", "«zero zero seventy seven»", "77"},
		"1980-05-03": {
			"«1980-05-03»", "born on the «third of May 1980».", "«May 3rd, 1980»", "«May third nineteen eighty»", "«3 May '80»", "«03/05/1980»", "«5/3/80»",
			"«05031980»", "the «3rd of May»", "«May the 3rd»", "«tres de mayo de 1980»", "I may be 3", "the fourth of May", "3580", "35 people", "in 1980",
		},
		"2001-12-21":       {"«twenty-first of December two thousand and one»", "«Dec 21 2001»"},
		"078-05-1120":      {"«078051120»", "«oh seven eight, oh five, eleven twenty»", "it starts «078 05»", "ending in 1120"},
		"4000056655665556": {"first «4000 0566»", "then «five five six six, 5556»", "the card ending 5556"},
		"X1234567":         {"«x 123 4567»", "«X one two three four five six seven»"},
		"O'Brien":          {"It was «o'brien».", "«O B R I E N»", "Brien"},
	} {
		s := secret.NewSet()
		s.AddSaid(value)
		requireMasks(t, secret.NewSet(s.Values()...).Speech, texts...)
	}
}

func TestAShortSecretIsNotLookedForInData(t *testing.T) {
	s := secret.NewSet()
	s.AddSaid("123")
	s.AddSaid("078-05-1120")
	requireMasks(t, s.Text, "Your total is 123 dollars.", "no match for «078051120»")
}

func TestMaskJSON(t *testing.T) {
	for input, want := range map[string]string{
		`{"text":"four eight two one","verdict":{"slots":{"pin":"4821"},"note":"Confirm 4821"}}`: `{"text":"***","verdict":{"slots":{"pin":"***"},"note":"Confirm ***"}}`,
		`[4111111111111111,"4111-1111-1111-1111",1700000000004,0.4111111111111111]`:              `["***","***",1700000000004,0.4111111111111111]`,
		`{"order_id":"4111111111111111","line":"We found 4111 1111 1111 1111."}`:                 `{"order_id":"4111111111111111","line":"We found 4111 1111 1111 1111."}`,
		`{"booking_note":"paid by 4111111111111111"}`:                                            `{"booking_note":"paid by ***"}`,
		`{"creditCard":{"number":"1234","brand":"visa","last4":"1111"}}`:                         `{"creditCard":{"number":"***","brand":"visa","last4":"1111"}}`,
		`{"next":"/p?page_token=abcdefgh&ssn=078051120","pin_code":560001}`:                      `{"next":"/p?page_token=abcdefgh&ssn=***","pin_code":560001}`,
	} {
		masked, changed, err := secret.MaskJSON(json.RawMessage(input))
		require.NoError(t, err)
		assert.Equal(t, want, string(masked))
		assert.Equal(t, want != input, changed)
	}
}

func TestHandles(t *testing.T) {
	var h secret.Handles
	value := parse(t, `{"pin": 4821, "link": "http://a.test/?token=first-token&jwt=second-token", "two": "4111 1111 1111 1111 5555 5555 5555 4444", "again": {"pin": 4821}}`)
	shown := secret.Relabel(value, secret.NewSet().Value(value), h.For)
	require.Equal(t, `{"pin":"***ref1***","link":"http://a.test/?token=***ref2***&jwt=***ref3***","two":"*** ***","again":{"pin":"***ref1***"}}`,
		string(lang.AppendJSON(nil, shown)), "where one card ends is not guessed")

	args, _, err := h.Redeem(shown.(*lang.Dict))
	require.NoError(t, err)
	require.Equal(t, int64(4821), lang.Field[int64](args, "pin"))
	require.Equal(t, lang.Field[string](value, "link"), lang.Field[string](args, "link"))

	for i := range 300 {
		h.For(int64(i))
	}
	for _, gone := range []string{"***ref1***", "***ref999***", "***"} {
		_, _, err = h.Redeem(lang.NewDict().Set("pin", gone))
		require.ErrorContains(t, err, "stands for no value")
	}
}

func FuzzSpeech(f *testing.F) {
	f.Add("1980-05-03", "double 4 hundred and May 3rd, 4111 1111 1111 1111")
	f.Fuzz(func(_ *testing.T, value, text string) {
		s := secret.NewSet()
		s.AddSaid(value)
		secret.Relabel(text, s.Speech(text), func(words lang.Value) string { return s.Meaning(lang.Text(words)) })
	})
}
