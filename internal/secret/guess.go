package secret

import (
	"slices"
	"strings"
)

// A change to these lists changes idempotency keys, and so needs a new Edition.
// A phrase is written without spaces, and matches any words that join to it.
var (
	credentials = setOf(`secret secrets token auth authorization authorisation credential credentials creds bearer jwt
		signature cookie cookies apikey privatekey accesskey secretkey signingkey encryptionkey masterkey sshkey sessionkey
		clientsecret accesstoken refreshtoken authtoken idtoken connectionstring`)
	passwords = setOf(`password passwords passwd pwd pw passphrase`)
	personal  = setOf(`pin mpin tpin otp totp passcode onetimecode verificationcode securitycode authcode authorizationcode
		accesscode recoverycode backupcode mfacode twofactorcode smscode securityanswer secretanswer secretword maidenname
		cvv cvc cvn ccv cardcode cardverification creditcard debitcard paymentcard cardnumber cardnum ccnumber ccnum ccno ccn
		cardexpiry cardexpiration cardexp ccexp ccexpiry cardtoken paymenttoken
		iban bankaccount accountnumber accountno accountnum acctnumber acctno acctnum routingnumber sortcode
		ssn socialsecurity socialinsurance nationalinsurance nationalid nino itin taxid taxnumber taxpayerid aadhaar aadhar
		pancard pannumber panno cardpan passportnumber passportno passportnum passportid driverslicense driverlicense
		driverslicence drivinglicence drivinglicense driverlicence medicalrecordnumber nhsnumber
		dob dateofbirth birthdate birthday`)
	// alone are secrets only as a whole name: a frying_pan is not.
	alone = setOf(`pan sin nin tin csc cpf mrn passport`)

	// ordinary phrases hold one of those words in another sense.
	ordinary = setOf(`pincode pincodes postalpin areapin addresspin citypin zippin mappin locationpin droppin droppedpin pinlocation pinlat pinlng
		pincolor pincolour safetypin rollingpin bowlingpin
		pagetoken pagingtoken paginationtoken nexttoken prevtoken previoustoken continuationtoken cursortoken synctoken
		tokennumber tokenno tokennum queuetoken tokenamount tokenadvance tokenusage tokenlimit tokensymbol tokenprice tokenbalance
		signaturedish signaturedrink signaturecocktail emailsignature cookieflavor cookieflavour cookieconsent cookiepolicy
		fortunecookie secretsanta secretmenu secretquestion priorauth priorauthorization passwordpolicy
		librarycard loyaltycard membershipcard birthdayparty birthdaycake birthdaymessage birthdaygift birthdayoffer birthdaydiscount`)
	// guarded words make a pin_code a PIN after all.
	guarded = setOf(`card atm debit credit bank security secret login sim account`)
	// facts end a name that tells something about a secret, and not the secret.
	facts = setOf(`type kind brand network issuer provider scheme method mode status state required enabled verified valid
		sent set match matches count attempts tries retries length format label error reason result ttl lifetime scope at
		last lastfour lastdigits ending suffix holder name nickname limit balance fee channel`)
	// questions begin one.
	questions = setOf(`has is needs requires masked`)

	// references are numbers that may pass a card's check by chance.
	references = setOf(`order ord orders tracking shipment parcel consignment awb invoice reference ref booking reservation confirmation
		ticket transaction txn receipt serial imei iccid barcode ean gtin upc isbn sku phone mobile telephone tel fax whatsapp
		timestamp policy claim case loyalty membership meter`)
	// cardWords say that a number is a card's after all.
	cardWords = setOf(`card cards visa mastercard amex maestro rupay credit debit tarjeta carte karte cartão कार्ड`)
)

// longestPhrase is how many words a phrase may have.
const longestPhrase = 3

func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// guess says what a name's words tell of its value.
func guess(name string) Kind {
	all := slices.Collect(words(name))
	switch {
	case len(all) == 0:
		return Plain
	case len(all) == 1 && alone[all[0]], holds(all, guarded) && holdsPhrase(all, "pincode"):
		return Personal
	}
	kind, rest := Plain, without(all, ordinary)
	switch {
	case holds(rest, personal):
		kind = Personal
	case holds(rest, credentials) || holds(rest, passwords):
		kind = Credential
	case (holds(all, references) || all[len(all)-1] == "id") && !holds(all, cardWords):
		return Public
	}
	// "maiden_name" ends as "card_holder_name" does, and "token_expires_in" in no fact at all.
	last := strings.Join(all[max(0, len(all)-2):], "")
	if len(all) > 1 && (questions[all[0]] || describes(all) && !personal[last] || kind == Credential && holds(all, expiry)) {
		return Plain
	}
	return kind
}

var expiry = setOf(`expires expiry expiration`)

// describes reports whether a name ends in one of the facts.
func describes(name []string) bool {
	n := len(name)
	return n > 0 && (facts[name[n-1]] || n > 1 && facts[name[n-2]+name[n-1]])
}

// find returns where the first of phrases starts among a name's words and how many it takes, or 0 for none.
func find(name []string, phrases map[string]bool) (at, n int) {
	for at := range name {
		phrase := ""
		for i, word := range name[at:min(at+longestPhrase, len(name))] {
			if phrase += word; phrases[phrase] {
				return at, i + 1
			}
		}
	}
	return 0, 0
}

func holds(name []string, phrases map[string]bool) bool {
	_, n := find(name, phrases)
	return n > 0
}

func holdsPhrase(name []string, phrase string) bool {
	return strings.Contains(strings.Join(name, ""), phrase)
}

func without(name []string, phrases map[string]bool) []string {
	if at, n := find(name, phrases); n > 0 {
		return slices.Concat(name[:at], []string{"-"}, without(name[at+n:], phrases))
	}
	return name
}
