// polars takes its random seeds from this library of Windows 10, which Wine 8 lacks.
#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* data, SIZE_T size) {
    return RtlGenRandom(data, size);
}
