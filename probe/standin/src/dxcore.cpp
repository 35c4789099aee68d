// A stand-in for WSL's libdxcore.so. Beside those of settings.h, it obeys:
//   adapters N       so many adapters, each with 8,192 MiB of its own
//   A software       adapter A is not hardware
//   A graphics       it cannot run compute shaders
//   A integrated     it also has 4,096 MiB of the machine's memory
//   A unsupported    it tells nothing but its LUID and that it is hardware
//   A lost           it is no longer valid

#define INITGUID
#include <wsl/winadapter.h>

#include <directx/dxcore.h>

#include "settings.h"

namespace {

int live_objects;

bool same(REFGUID a, REFGUID b) { return !memcmp(&a, &b, sizeof a); }

template <class Interface>
struct Object : Interface {
  Object() { live_objects++; }
  virtual ~Object() { live_objects--; }
  HRESULT QueryInterface(REFIID, void **) override { abort(); }
  ULONG AddRef() override { abort(); }
  ULONG Release() override { return delete this, 0; }
};

struct Adapter : Object<IDXCoreAdapter> {
  int id;
  explicit Adapter(int id) : id(id) {}

  // encode writes a property and returns its size, which is 0 if it is not supported.
  size_t encode(DXCoreAdapterProperty property, void *out) {
    auto put = [out](auto value) { return memcpy(out, &value, sizeof value), sizeof value; };
    using P = DXCoreAdapterProperty;
    if (property == P::InstanceLuid) return put(LUID{ULONG(0xa000 + id), 1});
    if (property == P::IsHardware) return put(!setting(id, "software"));
    if (setting(id, "unsupported")) return 0;
    if (property == P::DriverDescription) return sprintf(static_cast<char *>(out), "Stand-in adapter %d", id) + 1;
    if (property == P::DedicatedAdapterMemory) return put(uint64_t{8192} << 20);
    if (property == P::SharedSystemMemory) return put(uint64_t{4096} << 20);
    if (property == P::IsIntegrated) return put(setting(id, "integrated") != 0);
    return 0;
  }

  bool IsValid() override { return !setting(id, "lost"); }
  HRESULT GetPropertySize(DXCoreAdapterProperty property, size_t *size) override {
    char value[64];
    return (*size = encode(property, value)) ? S_OK : DXGI_ERROR_UNSUPPORTED;
  }
  HRESULT GetProperty(DXCoreAdapterProperty property, size_t size, void *out) override {
    size_t needed;
    if (FAILED(GetPropertySize(property, &needed)) || size < needed) return E_INVALIDARG;
    return encode(property, out), S_OK;
  }

  // A caller that has miscounted the methods ends up in one of these.
  bool IsAttributeSupported(REFGUID) override { abort(); }
  bool IsPropertySupported(DXCoreAdapterProperty) override { abort(); }
  bool IsQueryStateSupported(DXCoreAdapterState) override { abort(); }
  HRESULT QueryState(DXCoreAdapterState, size_t, const void *, size_t, void *) override { abort(); }
  bool IsSetStateSupported(DXCoreAdapterState) override { abort(); }
  HRESULT SetState(DXCoreAdapterState, size_t, const void *, size_t, const void *) override { abort(); }
  HRESULT GetFactory(REFIID, void **) override { abort(); }
};

struct List : Object<IDXCoreAdapterList> {
  int ids[64];
  uint32_t count = 0;

  uint32_t GetAdapterCount() override { return count; }
  HRESULT GetAdapter(uint32_t index, REFIID iid, void **out) override {
    if (!same(iid, IID_IDXCoreAdapter)) return E_NOINTERFACE;
    if (index >= count) return E_INVALIDARG;
    return *out = new Adapter(ids[index]), S_OK;
  }

  bool IsStale() override { abort(); }
  HRESULT GetFactory(REFIID, void **) override { abort(); }
  HRESULT Sort(uint32_t, const DXCoreAdapterPreference *) override { abort(); }
  bool IsAdapterPreferenceSupported(DXCoreAdapterPreference) override { abort(); }
};

struct Factory : Object<IDXCoreAdapterFactory> {
  HRESULT CreateAdapterList(uint32_t n, const GUID *attributes, REFIID iid, void **out) override {
    misbehave();
    if (!same(iid, IID_IDXCoreAdapterList)) return E_NOINTERFACE;
    bool compute = n == 1 && same(attributes[0], DXCORE_ADAPTER_ATTRIBUTE_D3D12_CORE_COMPUTE);
    auto *list = new List;
    for (int id = 0; id < setting(MACHINE, "adapters") && id < 64; id++)
      if (!compute || !setting(id, "graphics")) list->ids[list->count++] = id;
    return *out = list, S_OK;
  }

  HRESULT GetAdapterByLuid(const LUID &, REFIID, void **) override { abort(); }
  bool IsNotificationTypeSupported(DXCoreNotificationType) override { abort(); }
  HRESULT RegisterEventNotification(IUnknown *, DXCoreNotificationType, PFN_DXCORE_NOTIFICATION_CALLBACK, void *,
                                    uint32_t *) override {
    abort();
  }
  HRESULT UnregisterEventNotification(uint32_t) override { abort(); }
};

}  // namespace

STDAPI DXCoreCreateAdapterFactory(REFIID iid, void **out) {
  note_pid();
  if (live_objects) return E_OUTOFMEMORY;  // the last listing leaked
  if (!same(iid, IID_IDXCoreAdapterFactory)) return E_NOINTERFACE;
  return *out = new Factory, S_OK;
}
