// Command loadconfig prints the configuration that the defaults and the environment give.
// It is built in each tree, to show the variables whose values the tailgate program prints nowhere.
package main

import (
	"encoding/json"
	"fmt"

	"github.com/tailgate-sql/tailgate/config"
)

func main() {
	loaded, loadErr := config.Load(config.Sources{})
	text, encodeErr := json.Marshal(loaded)
	fmt.Println(string(text), loadErr, encodeErr)
}
