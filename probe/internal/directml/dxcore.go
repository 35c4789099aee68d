//go:build windows || (linux && cgo)

package directml

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

var dxcoreLibrary = &driver.Library{
	Name: "DXCore",
	Find: findDXCore,
	Load: func(path string, _ func(device.Info, string)) (func() ([]driver.Reading, error), error) {
		create, err := lookUp(path, "DXCoreCreateAdapterFactory")
		if err != nil {
			return nil, fmt.Errorf("cannot load DXCore: %w", err)
		}
		return func() ([]driver.Reading, error) { return listAdapters(create) }, nil
	},
}

// What follows is the binary interface that dxcore_interface.h declares.

type guid struct {
	a    uint32
	b, c uint16
	d    [8]byte
}

var (
	iidFactory  = guid{0x78ee5945, 0xc36e, 0x4b13, [8]byte{0xa6, 0x69, 0x00, 0x5d, 0xd1, 0x1c, 0x0f, 0x06}}
	iidList     = guid{0x526c7776, 0x40e9, 0x459b, [8]byte{0xb7, 0x11, 0xf3, 0x2a, 0xd7, 0x6d, 0xfc, 0x28}}
	iidAdapter  = guid{0xf0db4c7f, 0xfe5a, 0x42a2, [8]byte{0xbd, 0x62, 0xf2, 0xa6, 0xcf, 0x6f, 0xc8, 0x3e}}
	coreCompute = guid{0x248e2800, 0xa793, 0x4724, [8]byte{0xab, 0xaa, 0x23, 0xa6, 0xde, 0x1b, 0xe0, 0x90}}
)

// Places in the interfaces' method tables.
const (
	anyRelease             = 2
	factoryCreateList      = 3
	listGetAdapter         = 3
	listGetAdapterCount    = 4
	adapterIsValid         = 3
	adapterGetProperty     = 6
	adapterGetPropertySize = 7
)

// Values of DXCoreAdapterProperty.
const (
	propertyLUID            = 0
	propertyDescription     = 2
	propertyDedicatedMemory = 7
	propertySharedMemory    = 9
	propertyIsHardware      = 11
	propertyIsIntegrated    = 12
)

// comObject lies in the library's memory, and starts with its method table.
type comObject struct{ methods *[8]uintptr }

// call invokes a method. The directive keeps in place whatever the arguments point to.
//
//go:uintptrescapes
func (o *comObject) call(method int, args ...uintptr) uintptr {
	return callC(o.methods[method], append([]uintptr{uintptr(unsafe.Pointer(o))}, args...)...)
}

func (o *comObject) release() { o.call(anyRelease) }

// check turns an HRESULT into an error.
func check(action string, result uintptr) error {
	if int32(result) < 0 {
		return fmt.Errorf("DXCore cannot %s: HRESULT %#08x", action, uint32(result))
	}
	return nil
}

// listAdapters lists the hardware adapters that can run compute shaders.
func listAdapters(createFactory uintptr) ([]driver.Reading, error) {
	var factory, list *comObject
	result := callC(createFactory, uintptr(unsafe.Pointer(&iidFactory)), uintptr(unsafe.Pointer(&factory)))
	if err := check("start", result); err != nil {
		return nil, err
	}
	defer factory.release()
	result = factory.call(factoryCreateList, 1, uintptr(unsafe.Pointer(&coreCompute)), uintptr(unsafe.Pointer(&iidList)), uintptr(unsafe.Pointer(&list)))
	if err := check("list the adapters", result); err != nil {
		return nil, err
	}
	defer list.release()

	var all []driver.Reading
	for i := range uint32(list.call(listGetAdapterCount)) {
		var adapter *comObject
		result := list.call(listGetAdapter, uintptr(i), uintptr(unsafe.Pointer(&iidAdapter)), uintptr(unsafe.Pointer(&adapter)))
		if err := check("open an adapter", result); err != nil {
			return nil, err
		}
		r, hardware, err := adapter.describe()
		adapter.release()
		if err != nil {
			return nil, err
		}
		if hardware {
			r.Index = len(all)
			all = append(all, r)
		}
	}
	return all, nil
}

// describe tells no load or use: DXCore knows only the calling process's.
func (o *comObject) describe() (r driver.Reading, hardware bool, err error) {
	isHardware, err := o.integer(propertyIsHardware)
	if err != nil || isHardware == 0 {
		return r, false, err
	}
	luid, err := o.integer(propertyLUID)
	if err != nil {
		return r, false, err
	}
	r.LUID, r.Name = fmt.Sprintf("0x%016x", luid), "DirectML adapter"
	if description, err := o.property(propertyDescription); err == nil {
		name, _, _ := bytes.Cut(description, []byte{0})
		r.Name = string(name)
	}
	// A driver need not support these, and zero then means unknown.
	memory, _ := o.integer(propertyDedicatedMemory)
	if integrated, _ := o.integer(propertyIsIntegrated); integrated != 0 {
		shared, _ := o.integer(propertySharedMemory)
		memory += shared
	}
	r.MemoryTotalMiB = int64(memory >> 20)
	if valid := byte(o.call(adapterIsValid)); valid == 0 {
		r.Fail("the adapter is lost")
	}
	return r, true, nil
}

func (o *comObject) property(id uintptr) ([]byte, error) {
	const maxSize = 4096
	action := fmt.Sprintf("read an adapter's property %d", id)
	var size uintptr
	if err := check(action, o.call(adapterGetPropertySize, id, uintptr(unsafe.Pointer(&size)))); err != nil {
		return nil, err
	}
	if size == 0 || size > maxSize {
		return nil, fmt.Errorf("DXCore cannot %s: its size is %d", action, size)
	}
	value := make([]byte, size)
	return value, check(action, o.call(adapterGetProperty, id, size, uintptr(unsafe.Pointer(&value[0]))))
}

// integer reads a property of up to eight bytes.
func (o *comObject) integer(id uintptr) (uint64, error) {
	value, err := o.property(id)
	var padded [8]byte
	copy(padded[:], value)
	return binary.LittleEndian.Uint64(padded[:]), err
}
