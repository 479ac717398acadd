// Command classify serves requests as a service would: one model, a goroutine and a session for each
// request, and a context that can end it.
//
// usage: classify [-timeout DURATION] MODEL INPUT.npy...
//
// For each file it prints the index of the largest number of the model's first output.
package main

// #cgo pkg-config: opdock
// #include <opdock/c_api.h>
// #include <stdlib.h>
import "C"

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"sync"
	"time"
	"unsafe"
)

// check turns the result of a call into a Go error. The message travels with the result, so it does
// not matter that a goroutine can move to another thread between two calls.
func check(failure *C.opdock_error) error {
	if failure == nil {
		return nil
	}
	defer C.opdock_error_free(failure)
	code := C.opdock_error_code_name(C.opdock_error_code_of(failure))
	return fmt.Errorf("%s: %s", C.GoString(code), C.GoString(C.opdock_error_message(failure)))
}

func load(path string) (*C.opdock_model, error) {
	var runtime *C.opdock_runtime
	if err := check(C.opdock_runtime_new(nil, &runtime)); err != nil {
		return nil, err
	}
	defer C.opdock_runtime_free(runtime) // The model keeps what it needs alive.

	text := C.CString(path)
	defer C.free(unsafe.Pointer(text))
	var model *C.opdock_model
	err := check(C.opdock_model_load(runtime, text, nil, &model))
	return model, err
}

// stoppable calls run with options that are cancelled when ctx ends.
func stoppable(ctx context.Context, run func(*C.opdock_run_options) *C.opdock_error) error {
	var options *C.opdock_run_options
	if err := check(C.opdock_run_options_new(&options)); err != nil {
		return err
	}
	defer C.opdock_run_options_free(options)
	if deadline, ok := ctx.Deadline(); ok {
		seconds := C.double(time.Until(deadline).Seconds())
		if err := check(C.opdock_run_options_set_timeout(options, seconds)); err != nil {
			return err
		}
	}

	done := make(chan error)
	go func() { done <- check(run(options)) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		C.opdock_error_free(C.opdock_run_options_set_cancelled(options, 1))
		return <-done
	}
}

// numbers copies a tensor into a slice. opdock keeps no pointer to it, as cgo's rules demand.
func numbers(tensor *C.opdock_tensor_ref) ([]float64, error) {
	info := C.opdock_tensor_info{size: C.sizeof_opdock_tensor_info}
	if err := check(C.opdock_tensor_describe(tensor, &info)); err != nil {
		return nil, err
	}
	if info.element_count == 0 {
		return nil, errors.New("the output is empty")
	}
	values := make([]float64, info.element_count)
	size := C.size_t(len(values)) * C.sizeof_double
	return values, check(C.opdock_tensor_read(tensor, C.OPDOCK_FLOAT64, unsafe.Pointer(&values[0]), size))
}

// inputName gives the first input that has no default. Older ONNX files list weights as inputs too.
func inputName(model *C.opdock_model) (*C.char, error) {
	for index := C.size_t(0); ; index++ {
		declared := C.opdock_tensor_info{size: C.sizeof_opdock_tensor_info}
		err := check(C.opdock_model_input(model, index, &declared))
		if err != nil || declared.has_default == 0 {
			return declared.name, err
		}
	}
}

func classify(ctx context.Context, model *C.opdock_model, file string) (int, error) {
	name, err := inputName(model)
	if err != nil {
		return 0, err
	}
	path := C.CString(file)
	defer C.free(unsafe.Pointer(path))
	var input *C.opdock_tensor_ref
	if err := check(C.opdock_model_load_input(model, name, path, &input)); err != nil {
		return 0, err
	}
	defer C.opdock_tensor_free(input)

	var session *C.opdock_session
	if err := check(C.opdock_session_new(model, &session)); err != nil {
		return 0, err
	}
	defer C.opdock_session_free(session)
	var output *C.opdock_tensor_ref // The session lends it, so it is not freed.
	err = stoppable(ctx, func(options *C.opdock_run_options) *C.opdock_error {
		return C.opdock_session_run(session, &name, &input, 1, nil, &output, 1, options)
	})
	if err != nil {
		return 0, err
	}

	scores, err := numbers(output)
	largest := 0
	for index, score := range scores {
		if score > scores[largest] {
			largest = index
		}
	}
	return largest, err
}

func main() {
	log.SetFlags(0)
	timeout := flag.Duration("timeout", time.Minute, "how long the requests may take")
	flag.Parse()
	if flag.NArg() < 2 {
		log.Fatal("usage: classify [-timeout DURATION] MODEL INPUT.npy...")
	}
	model, err := load(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), *timeout)

	files := flag.Args()[1:]
	classes, failures := make([]int, len(files)), make([]error, len(files))
	var requests sync.WaitGroup
	for index := range files {
		requests.Add(1)
		go func(index int) {
			defer requests.Done()
			classes[index], failures[index] = classify(ctx, model, files[index])
		}(index)
	}
	requests.Wait()
	cancel()
	C.opdock_model_free(model)

	status := 0
	for index, failure := range failures {
		if failure != nil {
			log.Printf("%s: %v", files[index], failure)
			status = 1
		} else {
			fmt.Println(classes[index])
		}
	}
	os.Exit(status)
}
