package browser

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
)

// ErrNotInstalled means that no browser was found that the package can drive.
var ErrNotInstalled = errors.New("no Chrome, Edge or Chromium is installed")

// Find returns the path of an installed browser.
func Find() (string, error) {
	programs := []string{"google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "microsoft-edge"}
	switch runtime.GOOS {
	case "darwin":
		for _, name := range []string{"Google Chrome", "Chromium", "Microsoft Edge"} {
			app := filepath.Join("/Applications", name+".app", "Contents", "MacOS", name)
			programs = append(programs, app, filepath.Join(os.Getenv("HOME"), app))
		}
	case "windows":
		for _, program := range []string{`Google\Chrome\Application\chrome.exe`, `Microsoft\Edge\Application\msedge.exe`} {
			for _, folder := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
				programs = append(programs, filepath.Join(os.Getenv(folder), program))
			}
		}
	}
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path, nil
		}
	}
	return "", ErrNotInstalled
}

func locate(program string) (string, error) {
	if program == "" {
		return Find()
	}
	return exec.LookPath(program)
}

// profilesFolder returns where to make a program's profile, or "" for the usual temporary folder.
// A snap has a temporary folder of its own, in which the profile would outlast Close.
func profilesFolder(program string) string {
	name := snapName(program)
	home, err := os.UserHomeDir()
	if name == "" || err != nil {
		return ""
	}
	folder := filepath.Join(home, "snap", name, "common")
	_ = os.MkdirAll(folder, 0o700) // making the profile reports a failure
	return folder
}

// snapName returns the snap that a program starts, or "". Ubuntu's chromium-browser is a script that runs one.
func snapName(program string) string {
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	script, _ := io.ReadAll(io.LimitReader(file, 8<<10))
	found := regexp.MustCompile(`/snap/bin/([a-z0-9-]+)`).FindStringSubmatch(program + "\n" + string(script))
	if found == nil {
		return ""
	}
	return found[1]
}

// Open shows an http or https address in the person's usual browser, if there is one.
func Open(address string) {
	open := exec.Command("xdg-open", address)
	switch {
	case runtime.GOOS == "darwin":
		open = exec.Command("open", address)
	case runtime.GOOS == "windows":
		open = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	case os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "": // xdg-open would take over the terminal
		return
	}
	if open.Start() == nil {
		_ = open.Process.Release()
	}
}
