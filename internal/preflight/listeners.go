package preflight

import "net"

// checkListeners checks the addresses of the panel and the web pages. A running bot holds them itself.
func (c Check) checkListeners(isBotRunning bool) {
	cfg := c.Config
	checkAddress := func(subject, variable, address, message string) {
		if !isBotRunning {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				c.addResult(SeverityError, subject, "%v; choose a free %s", err, variable)
				return
			}
			defer listener.Close()
		}
		c.addResult(SeverityOK, subject, "%s", message)
	}
	if cfg.PanelPassword == "" {
		c.addResult(SeverityOK, "panel", "off; set PANEL_PASSWORD to turn it on")
	} else {
		checkAddress("panel", "PANEL_ADDR", cfg.PanelAddress, "http://"+cfg.PanelAddress+"/")
	}
	switch {
	case !cfg.ShouldServeWeb:
		c.addResult(SeverityOK, "web pages", "off; set PUBLIC_URL to turn them on")
	case cfg.PublicURL == "":
		checkAddress("web pages", "WEB_ADDR", cfg.WebAddress, "on "+cfg.WebAddress+"; the guest page also needs PUBLIC_URL")
	default:
		checkAddress("web pages", "WEB_ADDR", cfg.WebAddress, "on "+cfg.WebAddress+"; "+cfg.PublicURL+" must forward to it")
	}
}
