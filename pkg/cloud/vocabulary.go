package cloud

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// origin says why a byte of an API message may be shown even if the user data has it too.
type origin byte

const (
	punctuation origin = iota
	unknown
	// vocabulary is a word that the API may well say of its own accord.
	vocabulary
	// requested is part of a public key or value of the request.
	requested
)

func (o origin) public() bool { return o == vocabulary || o == requested }

var word = regexp.MustCompile(`[\pL\p{Nd}]+`)

// originsOf returns the origin of each byte of a message.
func originsOf(message string, public []string) []origin {
	var quoted []span
	for _, value := range public {
		for at := range len(message) {
			if strings.HasPrefix(message[at:], value) {
				quoted = append(quoted, span{at, at + len(value)})
			}
		}
	}
	origins := make([]origin, len(message))
	for _, bounds := range word.FindAllStringIndex(message, -1) {
		start, end, from := bounds[0], bounds[1], unknown
		// After a quotation mark or an equals sign, even an ordinary word is somebody's value.
		inProse := start == 0 || strings.ContainsRune(" _-./(", rune(message[start-1]))
		if slices.ContainsFunc(quoted, func(value span) bool { return value.start <= start && end <= value.end }) {
			from = requested
		} else if inProse && inVocabulary(strings.ToLower(message[start:end])) {
			from = vocabulary
		}
		for i := start; i < end; i++ {
			origins[i] = from
		}
	}
	return origins
}

func inVocabulary(word string) bool {
	return slices.ContainsFunc([]string{"", "s", "es", "d", "ed", "ing", "ly"}, func(ending string) bool {
		stem, found := strings.CutSuffix(word, ending)
		return found && refusalWords.Has(stem)
	})
}

// refusalWords are the API's nouns, and the English that refusals are written in. A word that is missing here
// is masked only if the user data has it too. Never add one that is a likely password, or that announces one.
var refusalWords = sets.New(strings.Fields(`
	address affinity anti api balancer bulk capacity cidr cloud cloudscale config configuration core cpu custom data
	default dhcp disk dns domain firmware flavor floating fqdn gateway gb gpu group host hostname id ignition image
	import interface ip ipv4 ipv6 json key label listener load member memory name network pool port private project
	public quota ram region resource root server service size slug snapshot ssd ssh status storage subnet system tag
	type user uuid vcpu version volume yaml zone

	a about account action after again against all allocate allow already also an and another any are as assign at
	attach attribute available be because been before being belong between blank both busy but by byte can cannot
	change character check choice combine complete conflict connect connection contact contain content could create
	creation current delete description detach detail different disable do does duplicate during each either empty
	enable enough ensure equal error exceed exhaust exist expect fail failure field file for format found free from
	fulfill full given greater has have hold if in incorrect information insufficient integer internal into invalid
	is it its large larger later least left length less limit list long longer maintenance malformed many match
	maximum may minimum missing more most must need new no none not null number object of on one only operation
	option or other out outside parse per perform permission place please possible process provide range reach
	refuse remain request require reserve retry run same security select set should small smaller source specified
	start state still stop stopped string such support taken temporarily than that the there these this time
	timeout to too try unable unavailable unexpected unique unknown unsupported up update use using valid value
	wait was when which while will with within without would wrong you your
`)...)
